package expr

import (
	"context"
	"math"
	"math/big"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// quantiles says which values to take from sorted ones.
type quantiles struct {
	fractions   []fraction
	array       bool
	interpolate bool
}

// fraction is a share of the values, from the least or from the greatest.
type fraction struct {
	share      float64
	scaled     int64 // share times fractionScale, if it was written as a decimal
	descending bool
}

var fractionScale = types.ShortPow10(types.MaxShortDecimal)

func interpolates(t *types.Type) bool {
	return t.IsNumeric() || t.IsTimestamp() || t.Kind == types.Date || t.Kind == types.Time
}

func bindMedian(a *Aggregate) error {
	return quantiles{fractions: []fraction{{share: 0.5}}, interpolate: interpolates(a.Args[0].Type())}.bind(a)
}

func bindQuantile(a *Aggregate) (err error) {
	q := quantiles{interpolate: a.Name == "quantile_cont"}
	if isOpen(a.Args[1]) {
		if a.Args[1], err = coerce(a.Args[1], types.DoubleType); err != nil {
			return err
		}
	}
	t := a.Args[1].Type()
	if q.array = t.Kind == types.Array; q.array {
		t = t.Fields[0].Type
	}
	if !t.IsNumeric() || q.interpolate && !interpolates(a.Args[0].Type()) && !isOpen(a.Args[0]) {
		return errMismatch
	}
	value, known, err := a.takeConstant("fraction")
	if err != nil {
		return err
	}
	values, isArray := value.([]types.Value)
	if known && !isArray {
		values = []types.Value{value}
	}
	descending := len(a.orders) > 0 && a.orders[0].Descending
	for _, value := range values {
		f, err := newFraction(value, t)
		if err != nil {
			return fault.Invalidf("%s() needs a fraction from 0 to 1, not %s", a.Name, types.Format(t, value))
		}
		f.descending = f.descending != descending
		q.fractions = append(q.fractions, f)
	}
	if a.orders = nil; descending {
		a.constants = append(a.constants, Text("DESC"))
	}
	return q.bind(a)
}

// newFraction reads a negative number, as DuckDB does, as a share from the greatest.
func newFraction(value types.Value, t *types.Type) (fraction, error) {
	number, _ := cast.Value(value, t, types.DoubleType)
	share, ok := number.(float64)
	if !ok || isNaN(share) || math.Abs(share) > 1 {
		return fraction{}, errMismatch
	}
	f := fraction{share: math.Abs(share), descending: share < 0}
	if unscaled, short := value.(int64); short {
		f.scaled = max(unscaled, -unscaled) * types.ShortPow10(types.MaxShortDecimal-t.Scale)
	}
	return f, nil
}

func (q quantiles) bind(a *Aggregate) (err error) {
	t := cast.Nullable(a.Args[0].Type())
	switch {
	case !q.interpolate:
	case t.IsInteger() || isOpen(a.Args[0]):
		t = types.DoubleType
	case t.Kind == types.Date:
		t = types.TimestampOf(6)
	}
	if a.Args[0], err = coerce(a.Args[0], t); err != nil {
		return err
	}
	if q.array {
		t = types.ArrayOf(t)
	}
	a.collect(t, q.newFinisher)
	a.newSlider = func(rows *rankedRows) slider { return newQuantileSlider(q, rows) }
	return nil
}

// place returns the ranks, among n values, that the quantile lies between, and how
// far it is from the first to the second.
func (q quantiles) place(f fraction, n int) (from, to int, weight float64) {
	switch position := float64(n-1) * f.share; {
	case q.interpolate:
		from, to, weight = int(position), int(math.Ceil(position)), position-math.Floor(position)
	case f.scaled > 0:
		below, _ := types.Divide(types.Product(int64(n), f.scaled).Sub(types.Widen(1)), types.Widen(fractionScale))
		from, to = int(below.LowBits()), int(below.LowBits())
	default:
		from = max(1, n-int(float64(n)-float64(float64(n)*f.share))) - 1
		to = from
	}
	if f.descending {
		return n - 1 - from, n - 1 - to, weight
	}
	return from, to, weight
}

// put appends the result for n values. rowOf finds the one of a rank.
func (q quantiles) put(dst, values *vector.Vector, n int, rowOf func(rank int) int) {
	out := dst
	if q.array {
		out = dst.Children[0]
		defer closeArray(dst)
	}
	for _, f := range q.fractions {
		from, to, weight := q.place(f, n)
		if row := rowOf(from); from == to {
			out.AppendRange(values, row, row+1)
		} else {
			putBetween(out, values, row, rowOf(to), weight)
		}
	}
}

func putBetween(dst, values *vector.Vector, from, to int, weight float64) {
	blend := func(a, b float64) float64 { return float64(a*(1-weight)) + float64(b*weight) }
	switch layout := values.Type.Layout(); layout {
	case types.Float32s:
		numbers := vector.Values[float32](values)
		put(dst, float32(blend(float64(numbers[from]), float64(numbers[to]))))
	case types.Float64s:
		numbers := vector.Values[float64](values)
		put(dst, blend(numbers[from], numbers[to]))
	case types.Int128s:
		numbers := vector.Values[types.Int128](values)
		put(dst, wideBetween(numbers[from], numbers[to], weight))
	default:
		n := shortBetween(values.Int(from), values.Int(to), weight, values.Type.Kind != types.Decimal)
		if layout == types.Int32s {
			put(dst, int32(n))
		} else {
			put(dst, n)
		}
	}
}

// exactInFloat bounds the integers whose differences a float64 holds.
const exactInFloat = 1 << 52

// shortBetween rounds a time and truncates a decimal, as DuckDB does.
func shortBetween(a, b int64, weight float64, round bool) int64 {
	if min(a, b) < -exactInFloat || max(a, b) > exactInFloat {
		return int64(wideBetween(types.Widen(a), types.Widen(b), weight).LowBits())
	}
	n := float64(a) + float64(float64(b-a)*weight)
	if round {
		n = math.Round(n)
	}
	return int64(n)
}

// wideBetween truncates the distance from a.
func wideBetween(a, b types.Int128, weight float64) types.Int128 {
	if distance, ok := types.Narrow(b.Sub(a)); ok && -exactInFloat < distance && distance < exactInFloat {
		return a.Add(types.Widen(int64(float64(distance) * weight)))
	}
	const precision = 256
	distance := new(big.Float).SetPrec(precision).SetInt(new(big.Int).Sub(b.BigInt(), a.BigInt()))
	whole, _ := distance.Mul(distance, big.NewFloat(weight)).Int(nil)
	return decimal128.FromBigInt(whole.Add(whole, a.BigInt()))
}

func (q quantiles) newFinisher() finisher {
	var keys vector.Keys
	return func(ctx context.Context, dst, group *vector.Vector) error {
		if len(q.fractions) == 1 {
			from, to, _ := q.place(q.fractions[0], group.Len)
			if settleRank(ctx, group, min(from, to)) {
				q.put(dst, group, group.Len, func(rank int) int { return rank })
				return ctx.Err()
			}
		}
		sorted, err := sortValues(ctx, &keys, group)
		if err == nil {
			q.put(dst, group, group.Len, func(rank int) int { return int(sorted[rank]) })
		}
		return err
	}
}

// settleRank moves the values of a rank and of the next to their sorted places,
// in linear time, unless ctx ends. It reports whether it can do so for v's layout.
func settleRank(ctx context.Context, v *vector.Vector, rank int) bool {
	switch v.Type.Layout() {
	case types.Int32s:
		selectPair(ctx, vector.Values[int32](v), rank)
	case types.Int64s:
		selectPair(ctx, vector.Values[int64](v), rank)
	case types.Float64s:
		selectPair(ctx, vector.Values[float64](v), rank)
	default:
		return false
	}
	return true
}

func selectPair[T vector.Number](ctx context.Context, values []T, rank int) {
	selectRank(ctx, values, rank)
	rest, least := values[rank+1:], 0
	for i, value := range rest {
		if before(value, rest[least]) {
			least = i
		}
	}
	if least > 0 {
		rest[0], rest[least] = rest[least], rest[0]
	}
}

// selectRank is quickselect. Its pivots are random, so that no input is slow every time.
func selectRank[T vector.Number](ctx context.Context, values []T, rank int) {
	// NaNs are the greatest. With them set aside, plain comparisons do.
	values = values[:moveForward(values, func(value T) bool { return !isNaN(value) })]
	for rank < len(values) && len(values) > 1 && (len(values) < sortStep || ctx.Err() == nil) {
		pivot := values[rand.IntN(len(values))]
		below := moveForward(values, func(value T) bool { return value < pivot })
		if below == 0 {
			if below = moveForward(values, func(value T) bool { return value == pivot }); rank < below {
				return
			}
		}
		if rank < below {
			values = values[:below]
		} else {
			values, rank = values[below:], rank-below
		}
	}
}

// moveForward puts the chosen values first and counts them, without a branch to mispredict.
func moveForward[T any](values []T, chosen func(T) bool) (count int) {
	for i, value := range values {
		values[i], values[count] = values[count], value
		count += types.Bit(chosen(value))
	}
	return count
}
