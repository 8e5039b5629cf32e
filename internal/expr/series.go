package expr

import (
	"cmp"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var errStep = fault.Invalidf("the step of a series must not be 0 or change its direction")

// series binds an array of integers or timestamps, from a start in steps up to an end.
func series(includesEnd bool) binder {
	integers := seriesOf(includesEnd, func(n, step int64) (int64, bool) {
		return n + step, (n+step < n) == (step < 0)
	})
	return taking(1, 3, func(c *Call) (Expr, error) {
		if len(c.Args) == 3 && c.Args[2].Type().Equal(types.IntervalType) {
			t := timestampFor(c.Args[:2]...)
			clock := clockOf(t)
			return signature(types.ArrayOf(t), seriesOf(includesEnd, func(ticks int64, step types.Int128) (int64, bool) {
				next, err := clock.ticks(clock.moment(ticks).plus(types.SpanOf(step)))
				return next, err == nil
			}), t, t, types.IntervalType)(c)
		}
		t := types.BigIntType
		if len(c.Args) == 1 {
			c.Args = []Expr{NewConstant(int64(0), t), c.Args[0]}
		}
		return withDefault(3, NewConstant(int64(1), t), signature(types.ArrayOf(t), integers, t, t, t))(c)
	})
}

// seriesOf makes the kernel of a series. advance reports false past the type's range.
func seriesOf[Step vector.Fixed](includesEnd bool, advance func(int64, Step) (int64, bool)) kernelMaker {
	return stateless(func(out *vector.Vector, args []*vector.Vector, n int) error {
		starts, ends := new(reader[int64]).read(args[0]), new(reader[int64]).read(args[1])
		steps, elements := new(reader[Step]).read(args[2]), out.Children[0]
		for row := range n {
			value, end := starts[row&stride(len(starts))], ends[row&stride(len(ends))]
			step := steps[row&stride(len(steps))]
			probe, _ := advance(0, step)
			direction := cmp.Compare(probe, 0)
			if direction == 0 {
				return errStep
			}
			for more := true; more && (cmp.Compare(end, value) == direction || includesEnd && value == end); {
				if len(elements.Data) >= maxResultBytes {
					return errTooLarge
				}
				putFixed(elements, value)
				previous := value
				if value, more = advance(value, step); more && cmp.Compare(value, previous) != direction {
					return errStep
				}
			}
			out.Offsets, out.Len = append(out.Offsets, int64(elements.Len)), out.Len+1
		}
		return nil
	})
}
