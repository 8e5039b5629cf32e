package vector_test

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

// compareValues is the model of an Order. Inside a nested value NULL is the greatest.
func compareValues(a, b types.Value, order vector.Order) int {
	if a == nil || b == nil {
		return (types.Bit(a == nil) - types.Bit(b == nil)) * (1 - 2*types.Bit(order.NullsFirst))
	}
	var result int
	switch x := a.(type) {
	case []types.Value:
		result = slices.CompareFunc(x, b.([]types.Value), func(a, b types.Value) int {
			return compareValues(a, b, vector.Order{SignedZero: order.SignedZero})
		})
	case float64:
		if result = types.Compare(a, b); result == 0 && x == 0 && order.SignedZero {
			result = types.Bit(math.Signbit(b.(float64))) - types.Bit(math.Signbit(x))
		}
	default:
		result = types.Compare(a, b)
	}
	return result * (1 - 2*types.Bit(order.Descending))
}

func TestKeysSortAsTheirRows(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	var keys vector.Keys
	for range 400 {
		fields := vectortest.Fields(r)
		orders, columnTypes := make([]vector.Order, 1+r.IntN(3)), []*types.Type{}
		for i := range orders {
			orders[i] = vector.Order{Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0, SignedZero: r.IntN(2) == 0}
			columnTypes = append(columnTypes, fields[r.IntN(len(fields))].Type)
		}
		keys.Reset()
		var rows [][]types.Value
		for range 2 {
			b := &vector.Batch{Len: 1 + r.IntN(150)}
			for _, typ := range columnTypes {
				b.Columns = append(b.Columns, vectortest.Column(r, typ, b.Len))
			}
			keys.Append(b.Columns, orders)
			for i := range b.Len {
				rows = append(rows, b.Row(i))
			}
		}
		checkSorted(t, &keys, rows, orders)
	}
}

func checkSorted(t *testing.T, keys *vector.Keys, rows [][]types.Value, orders []vector.Order) {
	t.Helper()
	sorted := keys.Sort()
	if len(sorted) != len(rows) {
		t.Fatalf("got %d rows, want %d", len(sorted), len(rows))
	}
	for i := 1; i < len(sorted); i++ {
		a, b, want := sorted[i-1], sorted[i], 0
		for c, order := range orders {
			want = cmp.Or(want, compareValues(rows[a][c], rows[b][c], order))
		}
		if got := bytes.Compare(keys.At(int(a)), keys.At(int(b))); got != want || want > 0 || want == 0 && a >= b {
			t.Fatalf("by %+v, row %d %v precedes row %d %v: keys give %d, values %d", orders, a, rows[a], b, rows[b], got, want)
		}
	}
}

func TestKeysWithLongCommonStart(t *testing.T) {
	column := vector.New(types.StringType)
	var rows [][]types.Value
	for i := range 200 {
		rows = append(rows, []types.Value{strings.Repeat("\x00a", 200) + strconv.Itoa(i*37%100)})
		column.AppendValue(rows[i][0])
	}
	var keys vector.Keys
	keys.Append([]*vector.Vector{column}, []vector.Order{{}})
	checkSorted(t, &keys, rows, []vector.Order{{}})
}
