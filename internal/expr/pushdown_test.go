package expr_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var filters = grammar{
	'B': {
		"<N> < <K>", "<N> >= <K>", "<N> = <K>", "<K> <> <N>", "<N> <= <K>", "<N> > <K>", "<N> IN (<K>, <K>, <K>)",
		"<N> IS DISTINCT FROM <K>", "<N> IS NULL", "flag", "NULL", "NOT <B>", "NOT <B>", "<B> AND <B>", "<B> OR <B>",
		"<B> IS TRUE", "<B> IS FALSE", "s LIKE <P>", "s ILIKE <P>", "s > 'a'", "<T> <= <U>", "<T> = <U>", "<T> > <U>",
	},
	'N': {
		"tiny", "price", "big", "f", "d", "wide", "tiny::DOUBLE", "price::INT", "price::FLOAT", "d::FLOAT", "f::BIGINT",
		"price::DECIMAL(9,1)", "TRY_CAST(big AS TINYINT)", "big::DOUBLE", "big::FLOAT", "flag::INT",
	},
	'K': {
		"1", "-1.5", "0", "0.1", "0.1e0", "2.5e0", "1.005", "1000", "NULL", "'nan'::DOUBLE", "'2'", "0.1::FLOAT",
		"9007199254740992e0", "16777216::FLOAT",
	},
	'P': {"'a%'", "'é_%'", "'a'", "'%a'", "'\U0010ffff%'", "'a\ud7ff%'", "''", "NULL"},
	'T': {"day", "ts", "ts::DATE", "ts::TIMESTAMP(0)", "day::TIMESTAMP(9)"},
	'U': {
		"DATE '1970-01-01'", "'1970-01-01 00:00:00.0005'", "TIMESTAMP '1969-12-31 23:59:59.9996'",
		"TIMESTAMP '1970-01-01 12:00:00'",
	},
}

// nearConstants has, for each column, values at and around the constants of filters.
func nearConstants(t *types.Type) []types.Value {
	texts := []string{
		"0", "1", "2", "3", "-1", "-2", "-1.5", "0.1", "0.11", "1.004", "1.01", "2.5", "2.49", "nan", "16777217",
		"9007199254740993", "a", "ab", "A", "b", "éa", "", "\U0010ffffa", "a\ud7ffa", "1969-12-31 23:59:59.999",
		"1970-01-01", "1970-01-01 00:00:00.001", "1970-01-02",
	}
	values := []types.Value{nil}
	for _, text := range texts {
		if value, err := cast.Value(text, types.StringType, t); err == nil {
			values = append(values, value)
		}
	}
	return values
}

func TestNoRowThatPassesIsPruned(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	b := vector.NewBatch(table)
	b.Len = 150
	for _, column := range b.Columns {
		values := nearConstants(column.Type)
		for range b.Len {
			column.AppendValue(values[r.IntN(len(values))])
		}
	}
	pruned := 0
	for range 6000 {
		text := filters.generate(r, 'B', 1+r.IntN(3))
		e := must(expr.Condition(mustBind(t, text)))
		passing, err := compile(e).Select(b)
		if err != nil {
			continue
		}
		p := expr.ToPredicate(e, fieldOf)
		for row := range b.Len {
			if p.MayMatch(func(f types.Field) predicate.Stats { return predicate.StatsOf(b.Columns[f.ID].Value(row)) }) {
				continue
			}
			if pruned++; slices.Contains(passing, int32(row)) {
				t.Fatalf("%s passes %v, which %s prunes", text, b.Row(row), p)
			}
		}
	}
	if pruned < 100_000 {
		t.Errorf("only %d rows were pruned", pruned)
	}
}

// Bringing a constant to its column's type must not change any answer.
func TestNarrowedConstantsCompareAlike(t *testing.T) {
	for _, field := range table[1:9] {
		values := vector.Of(field.Type, nearConstants(field.Type)...)
		column := expr.NewColumn(0, field.Name, field.Type)
		for _, text := range filters['K'] {
			constant := mustBind(t, text)
			if constant.Type().IsText() {
				continue
			}
			one := vector.Of(constant.Type(), must(expr.Value(constant)))
			b := &vector.Batch{Len: values.Len, Columns: []*vector.Vector{values, vector.New(one.Type)}}
			b.Columns[1].Repeat(one, b.Len)
			for _, op := range []string{"=", "<", ">"} {
				var answers [2][]int32
				for i, other := range []expr.Expr{constant, expr.NewColumn(1, "k", one.Type)} {
					answers[i] = must(expr.Compile(must(expr.NewCall(op, column, other)), []expr.ColumnID{0, 1}).Select(b))
				}
				if !slices.Equal(answers[0], answers[1]) {
					t.Errorf("%s %s %s selects %v, but %v as a column", column, op, text, answers[0], answers[1])
				}
			}
		}
	}
}
