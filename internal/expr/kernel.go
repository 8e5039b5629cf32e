package expr

import (
	"errors"
	"unsafe"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// A kernel computes n results, which it lends. An argument has n rows, or one if
// it is a constant; see stride.
type kernel func(args []*vector.Vector, n int) (*vector.Vector, error)

// A kernelMaker returns a kernel with buffers of its own.
type kernelMaker func(result *types.Type) kernel

// A kernel's errors, to which its node adds the expression.
var (
	errOverflow       = errors.New("overflow")
	errDivisionByZero = errors.New("division by zero")
)

// maxResultBytes is the most that one function may return for one batch.
const maxResultBytes = 1 << 30

var errTooLarge = fault.New(fault.Limit, "a function returns more than %d MiB for one batch", maxResultBytes>>20)

// checkRoom fails if out, with some more bytes, is too large.
func checkRoom(out *vector.Vector, more int64) error {
	if more > maxResultBytes-bytesHeld(out) {
		return errTooLarge
	}
	return nil
}

func bytesHeld(v *vector.Vector) int64 {
	size := int64(len(v.Data) + 8*len(v.Offsets))
	for _, child := range v.Children {
		size += bytesHeld(child)
	}
	return size
}

// stride returns the mask that turns a row into an index of an argument of the
// given length: all ones for a column, and zero for a constant.
func stride(length int) int { return -types.Bit(length > 1) }

// scalar is the Go type in which a kernel sees a value. A string is text or
// bytes, and is lent for the call.
type scalar interface{ vector.Fixed | string }

// reader views a vector as a slice.
type reader[T scalar] struct{ buffer []T }

func (r *reader[T]) read(v *vector.Vector) []T {
	if buffer, ok := any(&r.buffer).(*[]string); ok {
		readStrings(vector.Resize(buffer, v.Len), v)
		return r.buffer
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(v.Data))), v.Len)
}

func readStrings(dst []string, v *vector.Vector) {
	if v.Dict != nil {
		for i := range dst {
			dst[i] = asString(v.Bytes(i))
		}
		return
	}
	data, from := asString(v.Data), v.Offsets[0]
	for i, to := range v.Offsets[1 : len(dst)+1] {
		dst[i], from = data[from:to], to
	}
}

func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// A filler is a kernel that appends its results to an empty vector.
type filler func(out *vector.Vector, args []*vector.Vector, n int) error

func filling(result *types.Type, fill filler) kernel {
	out := vector.New(result)
	return func(args []*vector.Vector, n int) (*vector.Vector, error) {
		out.Reset()
		return out, fill(out, args, n)
	}
}

// stateless makes kernels of a filler that has no buffers.
func stateless(fill filler) kernelMaker {
	return func(result *types.Type) kernel { return filling(result, fill) }
}

// loop1 makes kernels of a loop over one argument.
func loop1[A scalar, R vector.Fixed](loop func(out []R, a []A) error) kernelMaker {
	return func(result *types.Type) kernel {
		var a reader[A]
		return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
			return loop(vector.Extend[R](out, n), a.read(args[0]))
		})
	}
}

// loop2 makes kernels of a loop over two arguments, one of which may be constant.
func loop2[A, B scalar, R vector.Fixed](loop func(out []R, a []A, b []B) error) kernelMaker {
	return func(result *types.Type) kernel {
		var a reader[A]
		var b reader[B]
		return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
			return loop(vector.Extend[R](out, n), a.read(args[0]), b.read(args[1]))
		})
	}
}

// map1 makes kernels of a function of one value.
func map1[A scalar, R vector.Fixed](f func(A) R) kernelMaker {
	return loop1(func(out []R, a []A) error {
		for i, x := range a {
			out[i] = f(x)
		}
		return nil
	})
}

// map2 makes kernels of a function of two values.
func map2[A, B scalar, R vector.Fixed](f func(A, B) R) kernelMaker {
	return loop2(func(out []R, a []A, b []B) error {
		sa, sb := stride(len(a)), stride(len(b))
		for i := range out {
			out[i] = f(a[i&sa], b[i&sb])
		}
		return nil
	})
}

// try1 is map1 for a function that may fail.
func try1[A scalar, R vector.Fixed](f func(A) (R, error)) kernelMaker {
	return loop1(func(out []R, a []A) (err error) {
		for i := 0; i < len(out) && err == nil; i++ {
			out[i], err = f(a[i])
		}
		return err
	})
}

// try2 is map2 for a function that may fail.
func try2[A, B scalar, R vector.Fixed](f func(A, B) (R, error)) kernelMaker {
	return loop2(func(out []R, a []A, b []B) (err error) {
		sa, sb := stride(len(a)), stride(len(b))
		for i := 0; i < len(out) && err == nil; i++ {
			out[i], err = f(a[i&sa], b[i&sb])
		}
		return err
	})
}

// appendTexts fills out with what add appends for each row.
func appendTexts(out *vector.Vector, n int, add func(dst []byte, i int) []byte) error {
	for i := range n {
		if out.Data = add(out.Data, i); len(out.Data) > maxResultBytes {
			return errTooLarge
		}
		out.Offsets = append(out.Offsets, int64(len(out.Data)))
	}
	out.Len = n
	return nil
}

// text1 makes kernels of a function that appends text or bytes to dst.
func text1[A scalar](f func(dst []byte, a A) []byte) kernelMaker {
	return func(result *types.Type) kernel {
		var ra reader[A]
		return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
			a := ra.read(args[0])
			return appendTexts(out, n, func(dst []byte, i int) []byte { return f(dst, a[i]) })
		})
	}
}

// text2 is text1 for two arguments.
func text2[A, B scalar](f func(dst []byte, a A, b B) []byte) kernelMaker {
	return func(result *types.Type) kernel {
		var ra reader[A]
		var rb reader[B]
		return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
			a, b := ra.read(args[0]), rb.read(args[1])
			sa, sb := stride(len(a)), stride(len(b))
			return appendTexts(out, n, func(dst []byte, i int) []byte { return f(dst, a[i&sa], b[i&sb]) })
		})
	}
}

// text3 is text1 for three arguments.
func text3[A, B, C scalar](f func(dst []byte, a A, b B, c C) []byte) kernelMaker {
	return func(result *types.Type) kernel {
		var ra reader[A]
		var rb reader[B]
		var rc reader[C]
		return filling(result, func(out *vector.Vector, args []*vector.Vector, n int) error {
			a, b, c := ra.read(args[0]), rb.read(args[1]), rc.read(args[2])
			sa, sb, sc := stride(len(a)), stride(len(b)), stride(len(c))
			return appendTexts(out, n, func(dst []byte, i int) []byte { return f(dst, a[i&sa], b[i&sb], c[i&sc]) })
		})
	}
}
