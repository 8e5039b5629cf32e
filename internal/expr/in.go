package expr

import (
	"slices"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// bindIn gathers the constants into one "in" call, whose second argument is an
// array without NULLs, and compares the other members one by one.
func bindIn(c *Call) (Expr, error) {
	operand, members := comparableMembers(c.Args)
	var values []types.Value
	var others []Expr
	for _, member := range members {
		constant, ok := member.(*Constant)
		if ok && constant.Value != nil && equalAsStored(operand.Type()) && cast.SameValues(operand.Type(), constant.typ) {
			values = append(values, constant.Value)
		} else {
			others = append(others, member)
		}
	}
	var tests []Expr
	if t := unbounded(operand.Type()); len(values) == 1 {
		others = slices.Insert(others, 0, Expr(NewConstant(values[0], t)))
	} else if len(values) > 1 {
		c.Args = []Expr{operand, NewConstant(values, types.ArrayOf(t))}
		test, _ := c.returning(types.BooleanType, membershipKernels[t.Layout()](vector.Of(t, values...)))
		tests = append(tests, test)
	}
	for _, member := range others {
		test, err := NewCall("=", operand, member)
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	return NewCall("or", tests...)
}

// equalAsStored reports whether a set can hold the values of a type.
func equalAsStored(t *types.Type) bool { return !t.IsNested() && t.Kind != types.Interval }

// comparableMembers brings constants to the operand's type if all allow it, and
// else all arguments to a common type. What fits neither way is left for "=".
func comparableMembers(args []Expr) (operand Expr, members []Expr) {
	members = slices.Clone(args[1:])
	narrowed := !isOpen(args[0])
	for i, member := range members {
		if constant, ok := member.(*Constant); ok && !isOpen(args[0]) {
			constant, ok, err := narrow(constant, args[0].Type())
			if err != nil {
				return args[0], args[1:]
			}
			members[i], narrowed = constant, narrowed && ok
		}
	}
	if !narrowed {
		if unified, err := Unify(append(args[:1:1], members...)...); err == nil {
			return unified[0], unified[1:]
		}
	}
	return args[0], members
}

var membershipKernels = [...]func(members *vector.Vector) kernelMaker{
	types.Bools: membership[bool], types.Int8s: membership[int8], types.Int16s: membership[int16],
	types.Int32s: membership[int32], types.Int64s: membership[int64], types.Float32s: membership[float32],
	types.Float64s: membership[float64], types.Int128s: membership[types.Int128], types.Strings: membership[string],
}

// membership builds one set for all workers.
func membership[T scalar](list *vector.Vector) kernelMaker {
	const longestScan = 8 // beyond this, hashing is faster than a pass for each member
	members := new(reader[T]).read(list)
	hasNaN := slices.ContainsFunc(members, isNaN)
	if len(members) <= longestScan && !hasNaN {
		return loop1(func(out []bool, a []T) error {
			found := vector.AsBytes(out)[:len(a)]
			clear(found)
			for _, member := range members {
				for i, x := range a {
					found[i] |= byte(types.Bit(x == member))
				}
			}
			return nil
		})
	}
	set := make(map[T]bool, len(members))
	for _, member := range members {
		set[member] = true
	}
	return loop1(func(out []bool, a []T) error {
		for i, x := range a {
			out[i] = set[x] || hasNaN && isNaN(x)
		}
		return nil
	})
}
