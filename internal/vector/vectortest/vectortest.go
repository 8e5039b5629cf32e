// Package vectortest makes seeded random types and rows for tests.
package vectortest

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Scalars has a nullable type for each way in which a scalar is stored.
var Scalars = []*types.Type{
	types.BooleanType, types.TinyIntType, types.SmallIntType, types.IntType, types.BigIntType,
	types.FloatType, types.DoubleType, types.StringType, types.BytesType, types.DateType,
	types.DecimalOf(9, 2), types.DecimalOf(18, 4), types.DecimalOf(23, 3), types.DecimalOf(38, 10),
	{Kind: types.Time, Precision: 3}, types.TimestampOf(3), types.TimestampOf(6), types.TimestampOf(9),
	{Kind: types.TimestampLTZ, Precision: 3}, {Kind: types.TimestampLTZ, Precision: 6},
}

// Fields returns a column of each of Scalars and then some nested ones, each
// nullable or not at every level. Field ids are unique and start at 0.
func Fields(r *rand.Rand) []types.Field {
	const nestedColumns, deepest = 8, 3
	g := typeMaker{r: r}
	var fields []types.Field
	for _, t := range Scalars {
		fields = append(fields, g.field(func() *types.Type { return g.nullable(t) }))
	}
	for i := range nestedColumns {
		fields = append(fields, g.field(func() *types.Type { return g.nested(1 + i%deepest) }))
	}
	return fields
}

type typeMaker struct {
	r      *rand.Rand
	nextID int
}

func (g *typeMaker) field(makeType func() *types.Type) types.Field {
	id := g.nextID
	g.nextID++
	return types.Field{ID: id, Name: fmt.Sprintf("f%d", id), Type: makeType()}
}

func (g *typeMaker) nullable(t *types.Type) *types.Type { return t.WithNotNull(g.r.IntN(4) == 0) }

func (g *typeMaker) nested(depth int) *types.Type {
	scalar := Scalars[g.r.IntN(len(Scalars))]
	if depth == 0 {
		return g.nullable(scalar)
	}
	switch g.r.IntN(7) {
	case 0, 1:
		return g.nullable(types.ArrayOf(g.nested(depth - 1)))
	case 2, 3:
		return g.nullable(types.MapOf(scalar.WithNotNull(true), g.nested(depth-1)))
	case 4:
		return g.nullable(types.MultisetOf(scalar.WithNotNull(true)))
	}
	fields := make([]types.Field, 1+g.r.IntN(3))
	for i := range fields {
		fields[i] = g.field(func() *types.Type { return g.nested(g.r.IntN(depth)) })
	}
	return g.nullable(types.RowOf(fields...))
}

// Batch returns random rows. Each column has its own share of NULLs, from none
// to all, and either few distinct values or many. Floats include NaN, which
// equals nothing: compare rows with Text.
func Batch(r *rand.Rand, fields []types.Field, rows int) *vector.Batch {
	b := vector.NewBatch(fields)
	b.Len = rows
	for _, column := range b.Columns {
		nulls := []float64{0, 0, 0.02, 0.2, 0.2, 0.2, 0.6, 1}[r.IntN(8)]
		few := make([]types.Value, r.IntN(2)*(1+r.IntN(40)))
		for i := range few {
			few[i] = Value(r, column.Type, nulls)
		}
		for range rows {
			if len(few) > 0 {
				column.AppendValue(few[r.IntN(len(few))])
			} else {
				column.AppendValue(Value(r, column.Type, nulls))
			}
		}
	}
	return b
}

// Text spells each row of b so that rows are equal when their spellings are.
func Text(b *vector.Batch) []string {
	rows := make([]string, b.Len)
	for i := range rows {
		rows[i] = fmt.Sprintf("%#v", b.Row(i))
	}
	return rows
}

// Value returns a random value of any type but BLOB. Wherever the type allows
// it, a NULL stands with the given probability. Map keys may repeat.
func Value(r *rand.Rand, t *types.Type, nulls float64) types.Value {
	if !t.NotNull && r.Float64() < nulls {
		return nil
	}
	if !t.IsNested() {
		return scalar(r, t)
	}
	parts := func() []types.Value {
		values := make([]types.Value, len(t.Fields))
		for i, f := range t.Fields {
			values[i] = Value(r, f.Type, nulls)
		}
		return values
	}
	if t.Kind == types.Row {
		return parts()
	}
	items := make([]types.Value, r.IntN(4))
	for i := range items {
		if t.Kind == types.Array {
			items[i] = parts()[0]
		} else {
			items[i] = parts()
		}
	}
	return items
}

func scalar(r *rand.Rand, t *types.Type) types.Value {
	switch t.Kind {
	case types.Boolean:
		return r.IntN(2) == 0
	case types.Float:
		return float64(float32(floating(r)))
	case types.Double:
		return floating(r)
	case types.Decimal:
		return decimal(r, t)
	case types.Char, types.VarChar:
		return pieces(r, "a", "b", "z", " ", "é", "\u07ff", "語", "\ud7ff", "😀", "\U0010ffff")
	case types.Binary, types.VarBinary:
		return pieces(r, "\x00", "a", "\x7f", "\x80", "\xff", "\xff\xff\xff")
	case types.Date:
		return r.Int64N(100_000) - 50_000
	case types.Time:
		return r.Int64N(86_400_000)
	case types.Timestamp, types.TimestampLTZ:
		const century = 100 * 365 * 86_400
		return r.Int64N(2*century*t.TicksPerSecond()) - century*t.TicksPerSecond()
	}
	unused := 64 - 8*t.Layout().Width()
	if r.IntN(20) == 0 {
		return []int64{math.MinInt64, math.MaxInt64}[r.IntN(2)] >> unused
	}
	return int64(r.Uint64()) >> (unused + r.IntN(64-unused))
}

func floating(r *rand.Rand) float64 {
	special := []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN()}
	if i := r.IntN(200); i < len(special) {
		return special[i]
	}
	return r.NormFloat64() * 1000
}

func decimal(r *rand.Rand, t *types.Type) types.Value {
	digits := []byte{"+-"[r.IntN(2)]}
	for range 1 + r.IntN(t.Precision) {
		digits = append(digits, byte('0'+r.IntN(10)))
	}
	n, _ := new(big.Int).SetString(string(digits), 10)
	if t.Layout() == types.Int128s {
		return decimal128.FromBigInt(n)
	}
	return n.Int64()
}

func pieces(r *rand.Rand, alphabet ...string) string {
	n := r.IntN(8)
	if r.IntN(20) == 0 {
		n = r.IntN(200)
	}
	var text strings.Builder
	for range n {
		text.WriteString(alphabet[r.IntN(len(alphabet))])
	}
	return text.String()
}
