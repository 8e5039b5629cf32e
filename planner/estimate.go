package planner

import (
	"context"
	"math"
	"sync"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

// Guesses at the share of rows that pass, where statistics say nothing.
const (
	equalShare = 0.05
	rangeShare = 0.33
	otherShare = 0.25
	semiShare  = 0.5
)

// estimator guesses sizes from the files' metadata, which has counts of rows and often bounds.
//
// It has no counts of distinct values. A column is taken to have as many as its
// table has rows, or as its range has integers; and two columns that are joined,
// as many as the one with fewer, which is right for a foreign key.
type estimator struct {
	ctx     context.Context
	known   map[plan.Node]float64
	domains map[expr.ColumnID]func() spread
}

// spread describes a column before any filter.
type spread struct {
	distinct float64
	rows     float64 // of its table
}

func newEstimator(ctx context.Context) *estimator {
	return &estimator{ctx: ctx, known: map[plan.Node]float64{}, domains: map[expr.ColumnID]func() spread{}}
}

// rows estimates a node's rows, at least 1, and notes the domains of its columns.
func (e *estimator) rows(node plan.Node) float64 {
	rows, ok := e.known[node]
	if !ok {
		rows = max(e.estimate(node), 1)
		e.known[node] = rows
		for _, column := range node.Columns() {
			if e.domains[column.ID] == nil {
				e.domains[column.ID] = func() spread { return spread{rows, rows} }
			}
		}
	}
	return rows
}

func (e *estimator) estimate(node plan.Node) float64 {
	inputs := plan.Map(node.Inputs(), func(input *plan.Node) float64 { return e.rows(*input) })
	switch node := node.(type) {
	case *plan.Scan:
		return e.scan(node)
	case *plan.Values:
		return float64(node.Rows.Len)
	case *plan.Range:
		return float64(node.Count)
	case *plan.Filter:
		return inputs[0] * shareOfAll(node.Conjuncts)
	case *plan.Project:
		e.define(node.Definitions)
	case *plan.Limit:
		if node.Count != plan.NoLimit {
			return min(inputs[0], float64(node.Count))
		}
	case *plan.Aggregate:
		e.define(node.Keys)
		groups := 1.0
		for _, key := range node.Keys {
			groups *= e.domain(key.Expr).distinct
		}
		return min(groups, inputs[0])
	case *plan.Join:
		return e.join(node, inputs[0], inputs[1])
	case *plan.Union:
		return e.union(node, inputs)
	case *plan.With:
		return inputs[1]
	case *plan.Reference:
		rows := e.rows(node.With.Definition)
		e.define(node.Definitions)
		return rows
	}
	if len(inputs) == 0 {
		return 1
	}
	return inputs[0]
}

func (e *estimator) define(definitions plan.Definitions) {
	for _, d := range definitions {
		if !d.Passes() {
			known := e.domain(d.Expr)
			e.domains[d.Column.ID] = func() spread { return known }
		}
	}
}

// domain takes an expression to be as varied as its most varied column.
func (e *estimator) domain(of expr.Expr) spread {
	widest := spread{1, 1}
	for _, id := range expr.Columns(of) {
		if find := e.domains[id]; find != nil {
			d := find()
			widest = spread{max(widest.distinct, d.distinct), max(widest.rows, d.rows)}
		}
	}
	return widest
}

func (e *estimator) union(node *plan.Union, inputs []float64) (rows float64) {
	for _, n := range inputs {
		rows += n
	}
	for c, column := range node.Header {
		all := spread{}
		for _, branch := range node.Branches {
			d := e.domain(branch.Values[c])
			all = spread{max(all.distinct, d.distinct), all.rows + d.rows}
		}
		e.domains[column.ID] = func() spread { return all }
	}
	return rows
}

func (e *estimator) join(j *plan.Join, left, right float64) float64 {
	pairs := left * right * e.keyShare(j.Keys) * shareOfAll(j.Conditions)
	switch j.Kind {
	case plan.Inner:
		return pairs
	case plan.Left:
		return max(pairs, left)
	case plan.Full:
		return max(pairs, left, right)
	case plan.Semi:
		return min(pairs, left*semiShare)
	case plan.Anti:
		return left * semiShare
	}
	return left
}

// keyShare is the share of pairs whose keys are equal.
func (e *estimator) keyShare(keys []plan.JoinKey) float64 {
	var share keyShare
	for _, key := range keys {
		left, right := e.domain(key.Left), e.domain(key.Right)
		share.add(min(left.distinct, right.distinct), left.rows, right.rows)
	}
	return share.value()
}

// keyShare combines the keys of one join. Together they cannot have more values
// than the smaller table has rows.
type keyShare struct{ product, largest, leftRows, rightRows float64 }

func (s *keyShare) add(distinct, leftRows, rightRows float64) {
	*s = keyShare{max(s.product, 1) * distinct, max(s.largest, distinct), max(s.leftRows, leftRows), max(s.rightRows, rightRows)}
}

func (s *keyShare) value() float64 {
	return 1 / max(min(s.product, s.leftRows, s.rightRows), s.largest, 1)
}

func shareOfAll(conjuncts []expr.Expr) float64 {
	// Tests are rarely independent, so each further one counts for less.
	return math.Pow(otherShare, math.Sqrt(float64(len(conjuncts))))
}

func (e *estimator) scan(s *plan.Scan) float64 {
	stored, kept := float64(s.Source.StoredRows()), float64(s.Files.Rows())
	if s.Source.Plain() != nil {
		stored = kept
	}
	for _, column := range s.Read {
		e.domains[column.ID] = sync.OnceValue(func() spread {
			return spread{max(min(stored, e.valueRange(s, column.Field)), 1), stored}
		})
	}
	var unknown []expr.Expr
	for _, filter := range s.Filters {
		if impliedPredicate(s, filter) == nil {
			unknown = append(unknown, filter)
		}
	}
	return kept * shareOfAll(unknown) * e.predicateShare(s, s.Predicate)
}

// valueRange counts the integers between a column's bounds; it is infinite if unknown.
func (e *estimator) valueRange(s *plan.Scan, field types.Field) float64 {
	if field.Type.Kind == types.Boolean {
		return 2
	}
	if field.Type.Layout().IsInt() {
		if low, high := s.Files.Bounds(e.ctx, field); low != nil {
			return float64(high.(int64)) - float64(low.(int64)) + 1
		}
	}
	return math.Inf(1)
}

func (e *estimator) predicateShare(s *plan.Scan, p *predicate.Predicate) float64 {
	switch {
	case p == nil:
		return 1
	case p.Op == predicate.Or:
		none := 1.0
		for _, child := range p.Children {
			none *= 1 - e.predicateShare(s, child)
		}
		return 1 - none
	case p.Op == predicate.And:
		share, bounded := 1.0, map[int]bool{}
		for _, child := range p.Children {
			if !isRange(child) {
				share *= e.predicateShare(s, child)
			} else if !bounded[child.Field.ID] {
				bounded[child.Field.ID], share = true, share*e.shareOfRange(s, p, child.Field)
			}
		}
		return share
	case isRange(p):
		return e.shareOfRange(s, p, p.Field)
	case p.Op == predicate.In && s.Source.IsPartition(p.Field): // it has pruned the files already
		return 1
	case p.Op == predicate.In:
		each := equalShare
		if n := e.valueRange(s, p.Field); !math.IsInf(n, 1) {
			each = 1 / n
		}
		return min(each*float64(len(p.Values)), 1)
	case p.Op == predicate.IsNull:
		return equalShare
	}
	return 1 - equalShare
}

func isRange(p *predicate.Predicate) bool {
	return p.Op >= predicate.Less && p.Op <= predicate.GreaterOrEqual
}

// shareOfRange takes a column's values to be spread evenly between its bounds.
func (e *estimator) shareOfRange(s *plan.Scan, p *predicate.Predicate, field types.Field) float64 {
	from, to := p.Bounds(field.ID)
	if field.Type.Layout().IsInt() {
		if least, greatest := s.Files.Bounds(e.ctx, field); least != nil {
			low, high := float64(least.(int64)), float64(greatest.(int64))
			all := high - low + 1
			if from != nil {
				low = max(low, float64(from.(int64)))
			}
			if to != nil {
				high = min(high, float64(to.(int64)))
			}
			return max(high-low+1, 0) / all
		}
	}
	if from != nil && to != nil {
		return rangeShare * rangeShare
	}
	return rangeShare
}
