package expr_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// benchBatch has small values without NULLs in the columns that the benchmarks read.
func benchBatch() *vector.Batch {
	r := rand.New(rand.NewPCG(8, 8))
	b := vector.NewBatch(table)
	b.Len = vector.BatchRows
	for _, name := range []string{"i", "big", "price", "day"} {
		for column := b.Columns[slices.Index(types.Names(table), name)]; column.Len < b.Len; {
			column.AppendValue(r.Int64N(100))
		}
	}
	return b
}

func perRow(b *testing.B, run func()) {
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*vector.BatchRows), "ns/row")
}

func BenchmarkSelect(b *testing.B) {
	batch := benchBatch()
	for _, text := range []string{"big < 50", "i > 10 AND big < 50", "year(day) = 1995",
		"price * (1 - price) * (1 + price) IS NULL"} {
		evaluator := compile(mustBind(b, text))
		b.Run(text, func(b *testing.B) { perRow(b, func() { must(evaluator.Select(batch)) }) })
	}
}

func BenchmarkGroupedAggregate(b *testing.B) {
	batch := benchBatch()
	groups := vector.Values[int32](must(compile(mustBind(b, "i")).Eval(batch)))
	arg := mustBind(b, "price")
	args := []*vector.Vector{must(compile(arg).Eval(batch))}
	for _, name := range []string{"count", "sum", "max"} {
		accumulator := must(expr.NewAggregate(name, arg)).NewAccumulator()
		accumulator.Grow(100)
		b.Run(name, func(b *testing.B) { perRow(b, func() { accumulator.Add(groups, batch.Len, args) }) })
	}
}
