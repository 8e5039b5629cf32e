package vector_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

func valuesOf(v *vector.Vector) []types.Value {
	values := []types.Value{}
	for i := range v.Len {
		values = append(values, v.Value(i))
	}
	return values
}

func expect(t *testing.T, what string, v *vector.Vector, want []types.Value) {
	t.Helper()
	if got := valuesOf(v); !vectortest.Same(got, want) || v.HasNulls() && len(v.Valid) != v.Len {
		t.Fatalf("%s of %s: got %v, want %v", what, v.Type, got, want)
	}
}

// Each way of moving rows is held to the same operation on a slice of values.
func TestMovesKeepValues(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 15 {
		for _, f := range vectortest.Fields(r) {
			values := make([]types.Value, 1+r.IntN(30))
			nulls := 0.3 * float64(r.IntN(2))
			for i := range values {
				values[i] = vectortest.Value(r, f.Type, nulls)
			}
			src := vectortest.Disguise(r, vector.Of(f.Type, values...))
			expect(t, "Of", src, values)
			from := r.IntN(len(values))
			to := from + r.IntN(len(values)-from+1)
			expect(t, "Slice", src.Slice(from, to), values[from:to])
			expect(t, "Flat", src.Flat(vector.New(f.Type)), values)

			rows, picked := make([]int32, []int{0, 7, 7, 7, 600}[r.IntN(5)]), []types.Value{}
			for i := range rows {
				rows[i] = r.Int32N(int32(len(values)))
				picked = append(picked, values[rows[i]])
			}
			dst := vector.New(f.Type)
			dst.Take(src, rows)
			expect(t, "Take", dst, picked)
			dst.Repeat(vector.Of(f.Type, values[0]), 5)
			expect(t, "Repeat", dst, slices.Repeat(values[:1], 5))

			dst.Reset()
			dst.AppendRange(src, from, to)
			dst.AppendRows(src, rows)
			dst.AppendNulls(2)
			dst.Append(src)
			expect(t, "Append", dst, slices.Concat(values[from:to], picked, []types.Value{nil, nil}, values))
		}
	}
}

func TestCutFitsTheLimit(t *testing.T) {
	b := &vector.Batch{Len: 4, Columns: []*vector.Vector{
		vector.Of(types.StringType, "ab", "cd", strings.Repeat("x", 100), ""),
		vector.Of(types.IntType, int64(1), int64(2), int64(3), int64(4)),
	}}
	if got := b.Size(0, 2); got != 2*(8+2+4) {
		t.Errorf("two rows take %d bytes", got)
	}
	if got := []int{b.Cut(0, 27), b.Cut(0, 28), b.Cut(2, 28), b.Cut(0, 1000)}; !slices.Equal(got, []int{1, 2, 3, 4}) {
		t.Errorf("got cuts %v", got)
	}
}

func TestTrueRows(t *testing.T) {
	if got := vector.TrueRows([]int32{9}, []bool{false, true, true, false}); !slices.Equal(got, []int32{9, 1, 2}) {
		t.Errorf("got %v", got)
	}
}
