package textfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/types"
)

// Names returns the columns that the sample has shown.
func (n *Inference) Names() []string {
	names := make([]string, len(n.root.fields))
	for i, e := range n.root.fields {
		names[i] = e.name
	}
	return names
}

// SchemaAs is Schema with types given for some of the Names. The sample still decides how their
// numbers and dates are spelled. A type that has no spelling of its own is read as STRING, for a cast.
func (n *Inference) SchemaAs(given []*types.Type) (*Schema, error) {
	s := n.schema
	for i, t := range given {
		if t != nil {
			n.root.fields[i].keepSpellingOf(t)
		}
	}
	hasPoints := n.shown(withPoint, withComma)
	if _, err := n.Schema(); err != nil {
		return nil, err
	}
	for i, t := range given {
		if t == nil || familyOf(t) == 0 && (s.format == CSV || !t.IsNested() || t.HasBlob()) {
			continue
		}
		how := s.spellings[s.Fields[i].Type]
		how.exact, how.given, how.order = false, true, cmp.Or(how.order, s.dateOrder)
		if how.decimal = cmp.Or(how.decimal, s.decimal); how.decimal == 0 && n.delimiter == ';' && !hasPoints {
			how.decimal = ',' // so that a later 1.234 is not taken for a fraction
		}
		s.Fields[i].Type = new(*t.WithNotNull(false))
		s.spellings[s.Fields[i].Type] = how
	}
	return s, nil
}

// familyOf returns the readings whose spellings serve a type.
func familyOf(t *types.Type) readingSet {
	switch {
	case t.IsNumeric():
		return numbers
	case t.Kind == types.Date || t.IsTimestamp():
		return moments
	case t.Kind == types.Time:
		return readingsWhere(func(r reading) bool { return r.t.Kind == types.Time })
	}
	return 0
}

// keepSpellingOf forgets all values but the most usual that suit a type. The reader judges the others.
func (e *evidence) keepSpellingOf(t *types.Type) {
	kinds := slices.DeleteFunc(e.kinds, func(k kind) bool { return k.possible&familyOf(t) == 0 })
	kept := evidence{name: e.name}
	if len(kinds) > 0 {
		most := slices.MaxFunc(kinds, func(a, b kind) int { return cmp.Compare(a.count, b.count) })
		kept.values, kept.kinds, kept.units = most.count, []kind{most}, e.units
	}
	*e = kept
}

// IsLate reports whether an error is of a value or a key that inference from every row might take.
func IsLate(err error) bool {
	return err != nil && strings.Contains(err.Error(), hint("sample", "all"))
}
