package predicate_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

var fields = []types.Field{{ID: 0, Name: "n", Type: types.IntType}, {ID: 1, Name: "f", Type: types.DoubleType}}

func randomValue(r *rand.Rand, f types.Field) types.Value {
	if f.Type.IsFloating() {
		return []float64{-1, 0, math.Copysign(0, -1), 1, 2, math.Inf(1), math.NaN()}[r.IntN(7)]
	}
	return r.Int64N(6)
}

func randomPredicate(r *rand.Rand, depth int) *predicate.Predicate {
	f := fields[r.IntN(len(fields))]
	switch op := predicate.Op(r.IntN(int(predicate.IsNotNull) + 1)); {
	case op == predicate.And && depth > 0:
		return predicate.AllOf(randomPredicate(r, depth-1), randomPredicate(r, depth-1), nil)
	case op == predicate.Or && depth > 0:
		return predicate.AnyOf(randomPredicate(r, depth-1), randomPredicate(r, depth-1))
	case op <= predicate.NotIn:
		return predicate.Leaf(max(op, predicate.In), f, randomValue(r, f), randomValue(r, f))
	case op >= predicate.IsNull:
		return predicate.Leaf(op, f)
	default:
		return predicate.Leaf(op, f, randomValue(r, f))
	}
}

func holds(p *predicate.Predicate, row []types.Value) bool {
	return vectortest.Holds(p, func(f types.Field) types.Value { return row[f.ID] })
}

func contains(values []types.Value, value types.Value) bool {
	return slices.ContainsFunc(values, func(v types.Value) bool { return value != nil && types.Compare(v, value) == 0 })
}

// statsOf describes a column as writers do, which may leave NaN out of the bounds.
func statsOf(rows [][]types.Value, column int, skipNaN bool) predicate.Stats {
	s := predicate.Stats{NoNulls: true, AllNull: true}
	var bounded []types.Value
	for _, row := range rows {
		value := row[column]
		s.NoNulls, s.AllNull = s.NoNulls && value != nil, s.AllNull && value == nil
		if f, _ := value.(float64); value != nil && (!skipNaN || !math.IsNaN(f)) {
			bounded = append(bounded, value)
		}
	}
	if len(bounded) > 0 {
		s.Min, s.Max = slices.MinFunc(bounded, types.Compare), slices.MaxFunc(bounded, types.Compare)
	}
	return s
}

func TestPruningIsSound(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 30_000 {
		p, skipNaN := randomPredicate(r, 3), r.IntN(2) == 0
		rows := make([][]types.Value, 1+r.IntN(3))
		for i := range rows {
			rows[i] = []types.Value{randomValue(r, fields[0]), randomValue(r, fields[1]), nil}
			rows[i][min(r.IntN(6), 2)] = nil
		}
		may := p.MayMatch(func(f types.Field) predicate.Stats { return statsOf(rows, f.ID, skipNaN) })
		choices, limited := p.Choices(0)
		integers := p.Only(fields[:1])
		for _, row := range rows {
			if holds(p, row) && (!may || !holds(integers, row) || limited && !contains(choices, row[0])) {
				t.Fatalf("%s holds for %v: MayMatch is %t, Only %s, Choices %v", p, row, may, integers, choices)
			}
			// For one integer, statistics say everything.
			if integers.MayMatch(func(types.Field) predicate.Stats { return predicate.StatsOf(row[0]) }) != holds(integers, row) {
				t.Fatalf("%s is not exact for %v", integers, row[0])
			}
		}
		if !p.MayMatch(func(types.Field) predicate.Stats { return predicate.Stats{} }) {
			t.Fatalf("%s prunes without statistics", p)
		}
	}
}

func TestChoicesAndString(t *testing.T) {
	in := func(values ...types.Value) *predicate.Predicate {
		return predicate.Leaf(predicate.In, fields[0], values...)
	}
	p := predicate.AllOf(predicate.Leaf(predicate.Less, fields[1], 1.5),
		predicate.AnyOf(in(int64(3), int64(1), int64(3)), in(int64(5))))
	if got := p.String(); got != "f < 1.5 AND (n IN (1, 3) OR n = 5)" {
		t.Errorf("got %s", got)
	}
	if got, ok := p.Choices(0); !ok || fmt.Sprint(got) != "[1 3 5]" {
		t.Errorf("got choices %v, %t", got, ok)
	}
}
