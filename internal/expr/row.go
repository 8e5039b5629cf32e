package expr

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// row is the arguments of one row, for functions that the map and text helpers
// do not fit: those of many arguments, or whose results may be NULL or nested.
type row struct {
	args  []*vector.Vector
	index int
}

// at returns an argument and the row's place in it.
func (r row) at(arg int) (*vector.Vector, int) { return r.args[arg], r.index & stride(r.args[arg].Len) }

func (r row) text(arg int) string {
	v, i := r.at(arg)
	return asString(v.Bytes(i))
}

// int returns an argument of the layout Int64s.
func (r row) int(arg int) int64 { return valueAt[int64](r, arg) }

func valueAt[T vector.Fixed](r row, arg int) T {
	v, i := r.at(arg)
	return vector.As[T](v.Data)[i]
}

// A step adds one row's result to out.
type step func(out *vector.Vector, r row) error

// byRow makes kernels of a step that has no buffers.
func byRow(add step) kernelMaker {
	return stateless(func(out *vector.Vector, args []*vector.Vector, n int) (err error) {
		grows := out.Type.Layout().Width() == 0
		for i := 0; i < n && err == nil; i++ {
			if err = add(out, row{args, i}); err == nil && grows {
				err = checkRoom(out, 0)
			}
		}
		return err
	})
}

// perKernel lets each kernel have variables of its own.
func perKernel(newMaker func() kernelMaker) kernelMaker {
	return func(result *types.Type) kernel { return newMaker()(result) }
}

func putFixed[T vector.Fixed](out *vector.Vector, value T) {
	markOneValid(out)
	out.Len++
	size := int(unsafe.Sizeof(value))
	if len(out.Data)+size > cap(out.Data) {
		out.Data = slices.Grow(out.Data, max(size, len(out.Data)))
	}
	out.Data = out.Data[:len(out.Data)+size]
	*(*T)(unsafe.Pointer(&out.Data[len(out.Data)-size])) = value
}

// markOneValid is out.MarkValid(1), small enough to be inlined.
func markOneValid(out *vector.Vector) {
	if out.HasNulls() {
		out.Valid = append(out.Valid, true)
	}
}

func putText(out *vector.Vector, s string) {
	out.Data = append(out.Data, s...)
	endText(out)
}

// endText makes a value of what was appended to out.Data.
func endText(out *vector.Vector) {
	markOneValid(out)
	out.Len++
	out.Offsets = append(out.Offsets, int64(len(out.Data)))
}

// parser remembers what the last text meant, so that a constant pattern, format
// or path is parsed once. Each kernel has a copy; the values are shared.
type parser[T any] struct {
	parse func(string) (T, error)
	ready bool
	text  string
	value T
}

// newParser fails at once if arg is a constant that does not parse.
func newParser[T any](arg Expr, parse func(string) (T, error)) (p parser[T], err error) {
	p.parse = parse
	if text, ok := constantText(arg); ok {
		_, err = p.of(text)
	}
	return p, err
}

func (p *parser[T]) of(text string) (_ T, err error) {
	if !p.ready || text != p.text {
		p.text = strings.Clone(text)
		p.value, err = p.parse(p.text)
		p.ready = err == nil
	}
	return p.value, err
}

// parsedStep is a step that needs what a text argument means.
type parsedStep[T any] func(out *vector.Vector, r row, parsed T) error

// parsing completes a call with a step that is given the meaning of one argument.
func parsing[T any](c *Call, result *types.Type, arg int, parse func(string) (T, error), add parsedStep[T]) (Expr, error) {
	return parsingPerKernel(c, result, arg, parse, func() parsedStep[T] { return add })
}

// parsingPerKernel is parsing for a step that has buffers.
func parsingPerKernel[T any](c *Call, result *types.Type, arg int, parse func(string) (T, error),
	newStep func() parsedStep[T],
) (Expr, error) {
	shared, err := newParser(c.Args[arg], parse)
	if err != nil {
		return nil, err
	}
	c.total = c.total && isConstant(c.Args[arg])
	return c.returning(result, perKernel(func() kernelMaker {
		p, add := shared, newStep()
		if _, known := constantText(c.Args[arg]); known {
			return byRow(func(out *vector.Vector, r row) error { return add(out, r, p.value) })
		}
		return byRow(func(out *vector.Vector, r row) error {
			parsed, err := p.of(r.text(arg))
			if err != nil {
				return err
			}
			return add(out, r, parsed)
		})
	}))
}

// endList makes an array or map of what was added to out's children.
func endList(out *vector.Vector) {
	markOneValid(out)
	out.Len++
	out.Offsets = append(out.Offsets, int64(out.Children[0].Len))
}
