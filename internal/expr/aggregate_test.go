package expr_test

import (
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

// overflow is the model's result for a sum that does not fit.
type overflow struct{}

// aggregateOf is the model. It takes the values that are not NULL.
func aggregateOf(a *expr.Aggregate, t *types.Type, values []types.Value) types.Value {
	switch {
	case a.Name == "count":
		return int64(len(values))
	case len(values) == 0:
		return nil
	case a.Name == "min":
		return slices.MinFunc(values, types.Compare)
	case a.Name == "max":
		return slices.MaxFunc(values, types.Compare)
	}
	count := int64(1)
	if a.Name == "avg" {
		count = int64(len(values))
	}
	if t.IsFloating() {
		var sum float64
		for _, value := range values {
			sum += value.(float64)
		}
		return sum / float64(count)
	}
	sum := new(big.Rat)
	for _, value := range values {
		sum.Add(sum, vectortest.Rat(t, value))
	}
	if a.Name == "avg" {
		mean, _ := sum.Quo(sum, big.NewRat(count, 1)).Float64()
		return mean
	}
	return cmp.Or(vectortest.Exact(a.Type(), sum), types.Value(overflow{}))
}

// accumulate gives random rows to two workers that number the groups in opposite
// orders, merges them, and returns each group's values that are not NULL.
func accumulate(r *rand.Rand, a *expr.Aggregate, groups int) (expr.Accumulator, [][]types.Value) {
	workers := []expr.Accumulator{a.NewAccumulator(), a.NewAccumulator()}
	values := make([][]types.Value, groups)
	for batch := range 4 {
		column := vectortest.Column(r, a.Args[0].Type(), 1+r.IntN(30))
		var ids []int32
		for i := range column.Len {
			group := r.IntN(groups)
			if !column.IsNull(i) {
				values[group] = append(values[group], column.Value(i))
			}
			if groups > 1 {
				ids = append(ids, int32([]int{group, groups - 1 - group}[batch%2]))
			}
		}
		workers[batch%2].Grow(groups)
		workers[batch%2].Add(ids, column.Len, []*vector.Vector{column})
	}
	mapping := make([]int32, groups)
	for i := range mapping {
		mapping[i] = int32(groups - 1 - i)
	}
	workers[0].Merge(workers[1], 0, mapping)
	return workers[0], values
}

func TestAggregatesAgreeWithModel(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for _, typ := range vectortest.Scalars {
		for _, name := range []string{"count", "min", "max", "sum", "avg"}[:3+2*types.Bit(typ.IsNumeric())] {
			a := must(expr.NewAggregate(name, expr.NewColumn(0, "c", typ)))
			for range 60 {
				accumulator, groups := accumulate(r, a, []int{1, 3, 40}[r.IntN(3)])
				for group, values := range groups {
					out := vector.Of(a.Type(), nil)
					got, want := types.Value(overflow{}), aggregateOf(a, typ, values)
					if accumulator.Result(t.Context(), out, group, group+1) == nil {
						got = out.Value(1)
					}
					if !agree(got, want, typ.IsFloating()) {
						t.Fatalf("%s of %s %v is %v, want %v", name, typ, values, got, want)
					}
				}
			}
		}
	}
}

// agree allows for the order in which floats are added.
func agree(got, want types.Value, floating bool) bool {
	x, ok := got.(float64)
	y, _ := want.(float64)
	return got == want || ok && floating && want != nil && (types.Compare(x, y) == 0 || math.Abs(x-y) < 1e-6)
}

func TestAggregateCases(t *testing.T) {
	type list = []types.Value
	most := int64(math.MaxInt64)
	wide := types.Pow10(38).Sub(types.Widen(1))
	for _, c := range []struct {
		name   string
		column *vector.Vector
		want   types.Value
	}{
		{"sum", vector.Of(types.BigIntType, most, most, most, -most, -most), most},
		{"sum", vector.Of(types.DecimalOf(38, 0), wide, wide, wide, wide.Negate(), wide.Negate()), wide},
		{"avg", vector.Of(types.DecimalOf(38, 0), wide, wide, wide, wide), 1e38},
		{"min", vector.Of(types.ArrayOf(types.IntType), nil, list{int64(2)}, list{int64(1), nil}), list{int64(1), nil}},
		{"max", vector.Of(types.DoubleType, 1.0, math.NaN(), math.Inf(1)), math.NaN()},
		{"min", vector.Of(types.DoubleType, math.NaN(), 1.0), 1.0},
		{"count", vector.Of(types.BlobType, nil, "x"), int64(1)},
	} {
		a := must(expr.NewAggregate(c.name, expr.NewColumn(0, "c", c.column.Type)))
		for _, groups := range [][]int32{nil, make([]int32, c.column.Len)} {
			accumulator, out := a.NewAccumulator(), vector.New(a.Type())
			accumulator.Grow(1)
			accumulator.Add(groups, c.column.Len, []*vector.Vector{c.column})
			if err := accumulator.Result(t.Context(), out, 0, 1); err != nil {
				t.Errorf("%s of %s: %v", c.name, c.column.Type, err)
			} else if !vectortest.Same(out.Value(0), c.want) {
				t.Errorf("%s of %s is %v, want %v", c.name, c.column.Type, out.Value(0), c.want)
			}
		}
	}
}

func TestCountRows(t *testing.T) {
	a := must(expr.NewAggregate("count"))
	accumulator, out := a.NewAccumulator(), vector.New(a.Type())
	accumulator.Grow(3)
	accumulator.Add(nil, 5, nil)
	accumulator.Add([]int32{2, 0, 2}, 3, nil)
	if err := accumulator.Result(t.Context(), out, 0, 3); err != nil || !slices.Equal(vector.Values[int64](out), []int64{6, 0, 2}) {
		t.Errorf("%s is %v, %v", a, vector.Values[int64](out), err)
	}
}

func TestAggregatesRefuse(t *testing.T) {
	for _, c := range []struct {
		name, arg string
		want      fault.Kind
	}{{"sum", "s", fault.Invalid}, {"avg", "day", fault.Invalid}, {"max", "image", fault.Unsupported}} {
		if _, err := expr.NewAggregate(c.name, mustBind(t, c.arg)); fault.KindOf(err) != c.want {
			t.Errorf("%s(%s): got %v", c.name, c.arg, err)
		}
	}
}
