package textfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// evidence is what a sample shows of a column, or of a part of one.
type evidence struct {
	name string

	// Of its scalars:
	values       int
	kinds        []kind
	words, blank kind // the values that no reading takes, and those among them that say "no value"
	isText       bool // whatever follows
	units        []kind
	bracketed    int

	element *evidence // of the arrays seen
	fields  []*evidence
	byName  map[string]*evidence // of the objects seen
	tooWide bool
}

// kind is values that are alike.
type kind struct {
	possible     readingSet // for them all
	count        int
	first, place string
	example      string // the last value that ruled a reading out
	unit         string
}

const (
	mostKinds = 8
	// enoughWords make a column text, if they are most of its values.
	enoughWords = 100
)

func clip(text []byte) string { return string(text[:min(len(text), 100)]) }

func (k *kind) add(p *prober, text []byte) {
	if k.count++; k.count == 1 {
		k.first, k.example, k.place = clip(text), clip(text), p.place()
	}
}

func (e *evidence) observe(p *prober, allowed readingSet, text []byte) {
	if e.values++; e.isText {
		return
	}
	k := e.kindOf(p, allowed, text)
	switch {
	case k != nil:
		if k.add(p, text); k.possible&^amounts == 0 {
			e.observeAmount(p, text)
		}
	case isPlaceholder(text):
		e.blank.add(p, text)
	default:
		e.words.add(p, text)
		e.isText = allowed == allReadings && isCode(text) && !e.holds(moments) || e.words.count > enoughWords && 2*e.words.count > e.values
	}
}

// kindOf returns the kind that a value joins or starts, or nil for text.
func (e *evidence) kindOf(p *prober, allowed readingSet, text []byte) *kind {
	for i := range e.kinds {
		k := &e.kinds[i]
		if left := p.fitting(k.possible&allowed, text); left != 0 {
			if left != k.possible {
				k.possible, k.example = left, clip(text)
			}
			return k
		}
	}
	possible := p.fitting(allowed, text)
	if possible == 0 || len(e.kinds) == mostKinds {
		_, length := scanNumeral(text)
		e.isText = length > 0 && length == len(text) && allowed&amounts == 0 && allowed&numbers != 0 // too long for a number
		return nil
	}
	e.kinds = append(e.kinds, kind{possible: possible})
	return &e.kinds[len(e.kinds)-1]
}

func (e *evidence) observeAmount(p *prober, text []byte) {
	a, ok := parseAmount(text)
	if e.bracketed += types.Bit(text[0] == '('); !ok || len(a.unit) == 0 {
		return
	}
	i := slices.IndexFunc(e.units, func(k kind) bool { return k.unit == string(a.unit) })
	if i < 0 && len(e.units) < 2 {
		e.units = append(e.units, kind{unit: string(a.unit)})
	}
	if i < 0 {
		i = len(e.units) - 1 // all other units count as the second
	}
	e.units[i].add(p, text)
}

func (e *evidence) holds(some readingSet) bool {
	return slices.ContainsFunc(e.kinds, func(k kind) bool { return k.possible&some != 0 })
}

var placeholders = []string{"na", "n/a", "n.a.", "#n/a", "null", "(null)", `\n`, "none", "nil", "-", "--", "\u2013", "\u2014", "?", "."}

func isPlaceholder(text []byte) bool {
	return len(text) <= 6 && slices.ContainsFunc(placeholders, func(word string) bool { return strings.EqualFold(word, view(text)) })
}

// isCode reports whether a value shows that the numbers beside it are names: 007, +4930, C536379, or an id of many digits.
func isCode(text []byte) bool {
	if n, length := scanNumeral(text); length == len(text) || n.padded && length > 2 {
		return length > 0
	}
	return text[0] != '#' && bytes.ContainsFunc(text, isDigitRune) && bytes.ContainsFunc(text, unicode.IsUpper) && !bytes.ContainsFunc(text, unicode.IsLower)
}

// usual returns the kind of most values, which has no readings if they are text.
func (e *evidence) usual() kind {
	if e.isText || len(e.kinds) == 0 {
		return kind{}
	}
	most := slices.MaxFunc(e.kinds, func(a, b kind) int { return cmp.Compare(a.count, b.count) })
	typed := e.values - e.words.count - e.blank.count
	if typed <= e.words.count || e.bracketed == typed && len(e.units) == 0 {
		return kind{}
	}
	if len(e.units) > 0 && !isCurrencySign([]byte(e.units[0].unit)) && // streets, say
		(typed == 1 || len(e.units) > 1 && 2*(e.units[0].count+e.units[1].count) > typed) {
		return kind{}
	}
	return most
}

// stray returns values that are not of the usual kind, if there are any.
func (e *evidence) stray(usual kind) (kind, bool) {
	all := append([]kind{e.words, e.blank}, e.kinds...)
	i := slices.IndexFunc(all, func(k kind) bool { return k.count > 0 && k != usual })
	return all[max(i, 0)], i >= 0
}

// refuse describes a value that keeps a column from having a type.
func (e *evidence) refuse(k kind, cause string, remedies ...string) error {
	remedies = append(remedies, fmt.Sprintf("add %s to read the column as text", hint("text-columns", e.name)))
	return fault.Invalidf("%s: column %q: %q %s; %s", k.place, e.name, k.first, cause, strings.Join(remedies, ", or "))
}

// field returns the evidence of an object's key, or nil if it has too many.
func (e *evidence) field(name []byte) *evidence {
	f := e.byName[string(name)]
	if f == nil && len(e.fields) < MaxColumns {
		f = &evidence{name: string(name)}
		e.fields, e.byName[f.name] = append(e.fields, f), f
	}
	e.tooWide = e.tooWide || f == nil
	return f
}
