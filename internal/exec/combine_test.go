package exec

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

func TestRangeCrossesTheWholeType(t *testing.T) {
	r := newRig(t, 1)
	node := &plan.Range{Column: r.column(types.BigIntType), Start: math.MaxInt64, Step: -1 << 48, Count: 1 << 16}
	var want [][]types.Value
	for value := node.Start; len(want) < int(node.Count); value += node.Step {
		want = append(want, []types.Value{value})
	}
	r.expect(node, 3, 0, want)
}

func TestWithIsReadTwice(t *testing.T) {
	const n = 50_000
	r := newRig(t, 2)
	numbers := r.count(n)
	union := &plan.Union{Header: []*expr.Column{r.column(types.BigIntType)}}
	with := &plan.With{Definition: numbers, Body: union}
	var want [][]types.Value
	for _, factor := range []int64{1, -3} {
		column := r.column(types.BigIntType)
		union.Branches = append(union.Branches, plan.Branch{
			Input:  &plan.Reference{With: with, Definitions: plan.Definitions{{Column: column, Expr: numbers.Column}}},
			Values: []expr.Expr{r.call("*", column, bigint(factor))},
		})
		for i := range int64(n) {
			want = append(want, []types.Value{i * factor})
		}
	}
	for _, limit := range []int64{ampleBudget, 300_000} {
		r.expect(with, 3, limit, want)
		if got, _ := r.text(with, 1, limit); !slices.Equal(got, vectortest.Text(batchOfRows(union.Header, want))) {
			t.Errorf("one worker changes the order, in %d bytes", limit)
		}
		if spilled := r.dir.Written.Load() > 0; spilled != (limit < ampleBudget) {
			t.Errorf("in %d bytes, spilled is %t", limit, spilled)
		}
	}
}

func TestUnnestAgreesWithLoops(t *testing.T) {
	r := newRig(t, 3)
	for _, field := range vectortest.Fields(r.Rand) {
		element := field.Type.WithNotNull(false)
		header := plan.Map([]*types.Type{types.ArrayOf(element), types.MapOf(types.StringType, types.IntType)}, r.column)
		var rows, want [][]types.Value
		for range 40 {
			row := plan.Map(header, func(c *expr.Column) types.Value { return vectortest.Value(r.Rand, c.Type(), 0.2) })
			rows = append(rows, row)
			array, _ := row[0].([]types.Value)
			entries, _ := row[1].([]types.Value)
			for i := range max(len(array), len(entries)) {
				result := []types.Value{row[0], row[1], nil, nil, nil, int64(i + 1)}
				if i < len(array) {
					result[2] = array[i]
				}
				if i < len(entries) {
					copy(result[3:], entries[i].([]types.Value))
				}
				want = append(want, result)
			}
		}
		r.expect(&plan.Unnest{
			Unary: plan.Unary{Input: r.rowsIn(header, rows, 15)}, Lists: []expr.Expr{header[0], header[1]},
			Elements: plan.Map([]*types.Type{element, types.StringType, types.IntType}, r.column),
			Ordinal:  r.column(types.BigIntType),
		}, 2, 0, want)
	}
}

func TestUnnestedBatchesAreBounded(t *testing.T) {
	const n = 3 * vector.BatchRows
	r := newRig(t, 4)
	list, text, element := r.column(types.ArrayOf(types.BigIntType)), r.column(types.StringType), r.column(types.BigIntType)
	row := []types.Value{slices.Repeat([]types.Value{int64(1)}, n), strings.Repeat("x", 2000)}
	node := &plan.Unnest{
		Unary: plan.Unary{Input: r.rowsIn([]*expr.Column{list, text}, [][]types.Value{row}, 1)},
		Lists: []expr.Expr{list}, Elements: []*expr.Column{element}, Outputs: []*expr.Column{text, element},
	}
	if rows := r.countRows(node, 0); rows != n {
		t.Errorf("%d rows", rows)
	}
}
