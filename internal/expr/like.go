package expr

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// maxWildcardRun is the most characters between two % of a LIKE pattern, if one
// of them is _. Searching for such a run takes a step per 64 of them.
const maxWildcardRun = 1024

// anyCharacter stands for _ among the characters of a segment.
const anyCharacter rune = -1

// likePattern is a LIKE pattern cut at each %. The first segment must match at
// the start, the last at the end, and each other as early as it can, so matching
// never goes back.
type likePattern []segment

type segment struct {
	prefix     string // up to the first _
	characters []rune // all of them, if there is a _; else nil
	search     *wildcardSearch
}

func parseLike(pattern, escape string, ignoreCase bool) (likePattern, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, fault.Invalidf("the ESCAPE of LIKE must be one character")
	}
	var p likePattern
	var characters []rune
	escaped := false
	for _, r := range pattern {
		switch {
		case !escaped && string(r) == escape:
			escaped = true
			continue
		case !escaped && r == '%':
			p, characters = append(p, newSegment(characters)), nil
		case !escaped && r == '_':
			characters = append(characters, anyCharacter)
		case ignoreCase:
			characters = append(characters, unicode.ToLower(r))
		default:
			characters = append(characters, r)
		}
		escaped = false
	}
	if escaped {
		return nil, fault.Invalidf("a LIKE pattern must not end with its escape character")
	}
	for i := 1; i < len(p); i++ {
		if len(p[i].characters) > maxWildcardRun {
			return nil, fault.New(fault.Limit, "a LIKE pattern with _ has more than %d characters between two %%",
				maxWildcardRun)
		}
		if p[i].characters != nil {
			p[i].search = newWildcardSearch(p[i].characters)
		}
	}
	return append(p, newSegment(characters)), nil
}

func newSegment(characters []rune) segment {
	if first := slices.Index(characters, anyCharacter); first >= 0 {
		return segment{prefix: string(characters[:first]), characters: characters}
	}
	return segment{prefix: string(characters)}
}

// needle returns one that every match holds. A fixed start or end is as quickly tested itself.
func (p likePattern) needle(ignoreCase bool) (n needle) {
	if ignoreCase || p[0].prefix == "" && p[len(p)-1].prefix == "" {
		for _, g := range p {
			n = n.longer(newNeedle(g.prefix, ignoreCase))
		}
	}
	return n
}

func (p likePattern) matches(s string) bool {
	s, ok := p[0].cutStart(s)
	if !ok || len(p) == 1 {
		return ok && s == ""
	}
	s, ok = p[len(p)-1].cutEnd(s)
	for i := 1; ok && i < len(p)-1; i++ {
		if p[i].search != nil {
			s, ok = p[i].search.after(s)
		} else {
			_, s, ok = strings.Cut(s, p[i].prefix)
		}
	}
	return ok
}

func (g *segment) cutStart(s string) (rest string, ok bool) {
	if g.characters == nil {
		return strings.CutPrefix(s, g.prefix)
	}
	for _, want := range g.characters {
		r, size := utf8.DecodeRuneInString(s)
		if size == 0 || want != anyCharacter && want != r {
			return "", false
		}
		s = s[size:]
	}
	return s, true
}

func (g *segment) cutEnd(s string) (rest string, ok bool) {
	if g.characters == nil {
		return strings.CutSuffix(s, g.prefix)
	}
	for _, want := range slices.Backward(g.characters) {
		r, size := utf8.DecodeLastRuneInString(s)
		if size == 0 || want != anyCharacter && want != r {
			return "", false
		}
		s = s[:len(s)-size]
	}
	return s, true
}

// wildcardSearch finds a segment by the shift-and method: bit i of the state says
// that the last i+1 characters match the segment's first.
type wildcardSearch struct {
	length  int
	blanks  []uint64          // the positions of _
	letters map[rune][]uint64 // the positions of each other character
	state   []uint64
}

func newWildcardSearch(characters []rune) *wildcardSearch {
	words := (len(characters) + 63) / 64
	w := &wildcardSearch{length: len(characters), letters: map[rune][]uint64{}, state: make([]uint64, words)}
	for i, r := range characters {
		if w.letters[r] == nil {
			w.letters[r] = make([]uint64, words)
		}
		w.letters[r][i/64] |= 1 << (i % 64)
	}
	w.blanks = w.letters[anyCharacter]
	return w
}

// after returns what follows the first match.
func (w *wildcardSearch) after(s string) (rest string, ok bool) {
	clear(w.state)
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		s = s[size:]
		positions, carry := w.letters[r], uint64(1)
		for i, word := range w.state {
			allowed := w.blanks[i]
			if positions != nil {
				allowed |= positions[i]
			}
			w.state[i], carry = (word<<1|carry)&allowed, word>>63
		}
		if w.state[len(w.state)-1]>>((w.length-1)%64)&1 != 0 {
			return s, true
		}
	}
	return "", false
}

func bindLike(ignoreCase bool) binder {
	newKernel := func(result *types.Type) kernel {
		return filling(result, (&likeKernel{ignoreCase: ignoreCase}).fill)
	}
	return taking(2, 3, func(c *Call) (Expr, error) {
		pattern, _ := constantText(c.Args[1])
		var escape string
		if len(c.Args) == 3 {
			escape, _ = constantText(c.Args[2])
		}
		_, err := parseLike(pattern, escape, ignoreCase)
		c.total = err == nil && allConstant(c.Args[1:])
		return ofTexts(len(c.Args), types.BooleanType, newKernel)(c)
	})
}

// likeKernel keeps the last pattern that it parsed.
type likeKernel struct {
	ignoreCase     bool
	source, escape string
	pattern        likePattern
	needle         needle
	lowered        []byte
}

func (k *likeKernel) fill(out *vector.Vector, args []*vector.Vector, n int) error {
	flags, texts := vector.Extend[bool](out, n), stride(args[0].Len)
	varies := args[1].Len > 1 || args[len(args)-1].Len > 1
	for i := range flags {
		if i == 0 || varies {
			if err := k.parse(args, i); err != nil {
				return err
			}
		}
		s := asString(args[0].Bytes(i & texts))
		if flags[i] = k.needle.mayBeIn(s); !flags[i] {
			continue
		}
		if k.ignoreCase {
			k.lowered = appendLower(k.lowered[:0], s)
			s = asString(k.lowered)
		}
		flags[i] = k.pattern.matches(s)
	}
	return nil
}

func (k *likeKernel) parse(args []*vector.Vector, row int) (err error) {
	var escape []byte
	source := args[1].Bytes(row & stride(args[1].Len))
	if len(args) > 2 {
		escape = args[2].Bytes(row & stride(args[2].Len))
	}
	if k.pattern == nil || k.source != string(source) || k.escape != string(escape) {
		k.source, k.escape = string(source), string(escape)
		if k.pattern, err = parseLike(k.source, k.escape, k.ignoreCase); err == nil {
			k.needle = k.pattern.needle(k.ignoreCase)
		}
	}
	return err
}
