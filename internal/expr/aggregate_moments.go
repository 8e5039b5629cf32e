package expr

import (
	"context"
	"math"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// moments are the count, mean and sum of squared deviations of some numbers.
// Welford's and Chan's updates keep them accurate where sums of squares cancel.
type moments struct{ n, mean, squares float64 }

// add returns how far x is from the mean without it.
func (m *moments) add(x float64) float64 {
	delta := x - m.mean
	m.n++
	m.mean += delta / m.n
	m.squares += delta * (x - m.mean)
	return delta
}

func (m *moments) merge(other moments) {
	if m.n == 0 {
		*m = other
	} else if other.n > 0 {
		n, delta := m.n+other.n, other.mean-m.mean
		*m = moments{n, m.mean + delta*other.n/n, m.squares + other.squares + delta*delta*m.n*other.n/n}
	}
}

// spread binds a variance or its root. A sample loses one degree of freedom.
func spread(lost float64, root bool) func(*Aggregate) error {
	return func(a *Aggregate) error {
		a.typ, a.newAccumulator = types.DoubleType, func(*Aggregate) Accumulator { return &spreads{lost: lost, root: root} }
		return a.accept(types.DoubleType)
	}
}

type spreads struct {
	perGroup[moments]
	lost float64
	root bool
}

func (s *spreads) Add(groups []int32, _ int, args []*vector.Vector) {
	for i, x := range vector.Values[float64](args[0]) {
		if !args[0].IsNull(i) {
			s.states[groupOf(groups, i)].add(x)
		}
	}
}

func (s *spreads) Merge(other Accumulator, first int, mapping []int32) {
	for i, from := range other.(*spreads).span(first, len(mapping)) {
		s.states[mapping[i]].merge(from)
	}
}

func (s *spreads) Result(_ context.Context, dst *vector.Vector, from, to int) error {
	for _, m := range s.states[from:to] {
		switch variance := m.squares / (m.n - s.lost); {
		case m.n <= s.lost:
			dst.AppendNulls(1)
		case s.root:
			put(dst, math.Sqrt(variance))
		default:
			put(dst, variance)
		}
	}
	return nil
}

// comoments are the moments of pairs, and the sum of the products of their deviations.
type comoments struct {
	y, x     moments
	products float64
}

func (c *comoments) merge(other comoments) {
	c.products += other.products
	if c.x.n > 0 && other.x.n > 0 {
		c.products += (other.x.mean - c.x.mean) * (other.y.mean - c.y.mean) * c.x.n * other.x.n / (c.x.n + other.x.n)
	}
	c.y.merge(other.y)
	c.x.merge(other.x)
}

// A statistic is a function of at least one pair, and may be undefined.
type statistic func(c comoments) (value float64, defined bool)

func covariance(lost float64) statistic {
	return func(c comoments) (float64, bool) { return c.products / (c.x.n - lost), c.x.n > lost }
}

func correlation(c comoments) (float64, bool) {
	return c.products / c.x.n / (math.Sqrt(c.x.squares/c.x.n) * math.Sqrt(c.y.squares/c.x.n)), true
}

func slope(c comoments) (float64, bool) { return c.products / c.x.squares, true }

func intercept(c comoments) (float64, bool) {
	return c.y.mean - c.products/c.x.squares*c.x.mean, c.x.squares != 0
}

func determination(c comoments) (float64, bool) {
	r, _ := correlation(c)
	if c.y.squares == 0 {
		r = 1
	}
	return r * r, c.x.squares != 0
}

func paired(result statistic) func(*Aggregate) error {
	return func(a *Aggregate) error {
		a.typ, a.required = types.DoubleType, 2
		a.newAccumulator = func(*Aggregate) Accumulator { return &pairStatistics{result: result} }
		return a.accept(types.DoubleType, types.DoubleType)
	}
}

type pairStatistics struct {
	perGroup[comoments]
	result statistic
}

func (p *pairStatistics) Add(groups []int32, _ int, args []*vector.Vector) {
	xs := vector.Values[float64](args[1])
	for i, y := range vector.Values[float64](args[0]) {
		if !args[0].IsNull(i) && !args[1].IsNull(i) {
			c := &p.states[groupOf(groups, i)]
			c.y.add(y)
			c.products += c.x.add(xs[i]) * (y - c.y.mean)
		}
	}
}

func (p *pairStatistics) Merge(other Accumulator, first int, mapping []int32) {
	for i, from := range other.(*pairStatistics).span(first, len(mapping)) {
		p.states[mapping[i]].merge(from)
	}
}

func (p *pairStatistics) Result(_ context.Context, dst *vector.Vector, from, to int) error {
	for _, c := range p.states[from:to] {
		if value, defined := p.result(c); defined && c.x.n > 0 {
			put(dst, value)
		} else {
			dst.AppendNulls(1)
		}
	}
	return nil
}
