// Package predicate holds the one predicate type that prunes at every level,
// from partitions down to pages.
//
// A predicate only prunes: it is implied by the statement's filter, which is
// still applied to every row read. The nil *Predicate is true.
package predicate

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/types"
)

// Op is a predicate's operator.
type Op uint8

// The operators. There is no NOT: whoever builds a predicate negates its leaves.
const (
	And Op = iota
	Or
	In // also equality
	NotIn
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	IsNull
	IsNotNull
)

// Predicate is a test of one column, or an And or Or of others.
type Predicate struct {
	Op       Op
	Children []*Predicate
	Field    types.Field   // a top-level column, identified by its id
	Values   []types.Value // not NULL, of the column's type, sorted and distinct
}

// Leaf tests a scalar column against non-null values of its own type.
func Leaf(op Op, field types.Field, values ...types.Value) *Predicate {
	slices.SortFunc(values, types.Compare)
	values = slices.CompactFunc(values, func(a, b types.Value) bool { return types.Compare(a, b) == 0 })
	return &Predicate{Op: op, Field: field, Values: values}
}

// AllOf returns the conjunction of ps.
func AllOf(ps ...*Predicate) *Predicate {
	return join(And, slices.DeleteFunc(slices.Clone(ps), func(p *Predicate) bool { return p == nil }))
}

// AnyOf returns the disjunction of one or more ps.
func AnyOf(ps ...*Predicate) *Predicate {
	if slices.Contains(ps, nil) {
		return nil
	}
	return join(Or, ps)
}

func join(op Op, ps []*Predicate) *Predicate {
	switch len(ps) {
	case 0:
		return nil
	case 1:
		return ps[0]
	}
	joined := &Predicate{Op: op}
	for _, p := range ps {
		if p.Op == op {
			joined.Children = append(joined.Children, p.Children...)
		} else {
			joined.Children = append(joined.Children, p)
		}
	}
	return joined
}

// Only weakens p to what it implies about the given columns, and gives each the
// name and type that it has there. A column whose type differs is left out.
func (p *Predicate) Only(fields []types.Field) *Predicate {
	if p == nil {
		return nil
	}
	if p.Op != And && p.Op != Or {
		i := slices.IndexFunc(fields, func(f types.Field) bool { return f.ID == p.Field.ID })
		if i < 0 || !fields[i].Type.Equal(p.Field.Type) {
			return nil
		}
		return &Predicate{Op: p.Op, Field: fields[i], Values: p.Values}
	}
	children := make([]*Predicate, len(p.Children))
	for i, child := range p.Children {
		children[i] = child.Only(fields)
	}
	if p.Op == And {
		return AllOf(children...)
	}
	return AnyOf(children...)
}

// Bounds returns values between which, inclusive, p holds the column. Nil means
// that there is no such bound.
func (p *Predicate) Bounds(fieldID int) (low, high types.Value) {
	switch {
	case p == nil:
	case p.Op == And || p.Op == Or:
		low, high = p.Children[0].Bounds(fieldID)
		for _, child := range p.Children[1:] {
			childLow, childHigh := child.Bounds(fieldID)
			low, high = joinBounds(p.Op, low, childLow, 1), joinBounds(p.Op, high, childHigh, -1)
		}
	case p.Field.ID != fieldID || len(p.Values) == 0:
	case p.Op == In:
		return p.Values[0], p.Values[len(p.Values)-1]
	case p.Op == Less || p.Op == LessOrEqual:
		return nil, p.Values[0]
	case p.Op == Greater || p.Op == GreaterOrEqual:
		return p.Values[0], nil
	}
	return low, high
}

// joinBounds returns the tighter bound for And and the looser for Or. A bound is
// tighter if it compares to the other as tighter does.
func joinBounds(op Op, a, b types.Value, tighter int) types.Value {
	if (b == nil || a != nil && types.Compare(a, b) == tighter) == (op == And) {
		return a
	}
	return b
}

// Choices returns values of which the column must equal one, if p says so.
func (p *Predicate) Choices(fieldID int) ([]types.Value, bool) {
	if p == nil {
		return nil, false
	}
	var all []types.Value
	for _, child := range p.Children {
		values, ok := child.Choices(fieldID)
		if ok == (p.Op == And) {
			return values, ok
		}
		all = append(all, values...)
	}
	if p.Op == In && p.Field.ID == fieldID {
		return p.Values, true
	}
	return all, p.Op == Or
}

// Stats is what is known about one column of some rows. The zero value knows
// nothing.
type Stats struct {
	// Min and Max bound the non-null values, and need not be among them. Nil
	// means unknown. NaN may lie outside them.
	Min, Max types.Value
	NoNulls  bool
	AllNull  bool
}

// StatsOf describes rows that all hold one value.
func StatsOf(value types.Value) Stats {
	return Stats{Min: value, Max: value, NoNulls: value != nil, AllNull: value == nil}
}

// MayMatch reports whether a row with the given statistics could satisfy p.
func (p *Predicate) MayMatch(stats func(types.Field) Stats) bool {
	switch {
	case p == nil:
		return true
	case p.Op == And:
		return !slices.ContainsFunc(p.Children, func(c *Predicate) bool { return !c.MayMatch(stats) })
	case p.Op == Or:
		return slices.ContainsFunc(p.Children, func(c *Predicate) bool { return c.MayMatch(stats) })
	}
	return p.LeafMayMatch(stats(p.Field))
}

// LeafMayMatch is MayMatch for a predicate that tests one column.
func (p *Predicate) LeafMayMatch(s Stats) bool {
	switch {
	case p.Op == IsNull:
		return !s.NoNulls
	case s.AllNull:
		return false
	case p.Op == IsNotNull || s.Min == nil || s.Max == nil:
		return true
	case p.Field.Type.IsFloating() && p.nanMayMatch(s):
		return true
	}
	switch p.Op {
	case In:
		i, _ := slices.BinarySearchFunc(p.Values, s.Min, types.Compare)
		return i < len(p.Values) && types.Compare(p.Values[i], s.Max) <= 0
	case NotIn:
		_, excluded := slices.BinarySearchFunc(p.Values, s.Min, types.Compare)
		return !excluded || types.Compare(s.Min, s.Max) != 0
	case Less:
		return types.Compare(s.Min, p.Values[0]) < 0
	case LessOrEqual:
		return types.Compare(s.Min, p.Values[0]) <= 0
	case Greater:
		return types.Compare(s.Max, p.Values[0]) > 0
	}
	return types.Compare(s.Max, p.Values[0]) >= 0
}

// nanMayMatch covers what bounds say nothing about: writers leave NaN, SQL's
// greatest value, out of them, or let it spoil them.
func (p *Predicate) nanMayMatch(s Stats) bool {
	isNaN := func(v types.Value) bool { return math.IsNaN(v.(float64)) }
	return p.Op == Greater || p.Op == GreaterOrEqual || p.Op == NotIn ||
		isNaN(s.Min) || isNaN(s.Max) || isNaN(p.Values[len(p.Values)-1])
}

var opSpellings = [...]string{
	And: " AND ", Or: " OR ", In: " = ", NotIn: " <> ", Less: " < ", LessOrEqual: " <= ",
	Greater: " > ", GreaterOrEqual: " >= ", IsNull: " IS NULL", IsNotNull: " IS NOT NULL",
}

// String spells p for EXPLAIN, with long lists cut short.
func (p *Predicate) String() string {
	const longestList = 10
	if p == nil {
		return "true"
	}
	var parts []string
	for _, child := range p.Children {
		if child.Children != nil {
			parts = append(parts, "("+child.String()+")")
		} else {
			parts = append(parts, child.String())
		}
	}
	if parts != nil {
		return strings.Join(parts, opSpellings[p.Op])
	}
	for _, value := range p.Values[:min(len(p.Values), longestList)] {
		parts = append(parts, types.Literal(p.Field.Type, value))
	}
	if len(p.Values) > longestList {
		parts = append(parts, fmt.Sprintf("and %d more", len(p.Values)-longestList))
	}
	list := strings.Join(parts, ", ")
	switch {
	case len(parts) > 1 && p.Op == In:
		return p.Field.Name + " IN (" + list + ")"
	case len(parts) > 1:
		return p.Field.Name + " NOT IN (" + list + ")"
	}
	return p.Field.Name + opSpellings[p.Op] + list
}
