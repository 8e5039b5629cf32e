package expr

import (
	"math"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var distanceFunctions = []function{
	distance("distance", "the Euclidean distance", euclidean[float32], euclidean[float64]),
	distance("inner_product dot_product", "the sum of the products", dot[float32], dot[float64]),
	distance("negative_inner_product negative_dot_product", "its negation", negativeDot[float32], negativeDot[float64]),
	distance("cosine_similarity", "the cosine of their angle", cosine[float32], cosine[float64]),
	distance("cosine_distance", "1 less that", cosineDistance[float32], cosineDistance[float64]),
}

// distance makes a function of two arrays of numbers of one length. Its result is
// a FLOAT if that is their common type, and else a DOUBLE.
func distance(names, doc string, ofFloats func(a, b []float32) float64, ofDoubles func(a, b []float64) float64) function {
	f := arrayFunction(names, "(array or vector, array or vector): "+doc, taking(2, 2, func(c *Call) (Expr, error) {
		t, newKernel := types.DoubleType, measuringArrays(ofDoubles)
		var members []Expr
		for _, arg := range c.Args {
			element, err := elementOf(arg)
			if err != nil {
				return nil, err
			}
			members = append(members, element)
		}
		if common, err := numericType(members, t); err != nil {
			return nil, err
		} else if common.Kind == types.Float {
			t, newKernel = types.FloatType, measuringArrays(ofFloats)
		}
		if err := coerceAll(c.Args, types.ArrayOf(t)); err != nil {
			return nil, err
		}
		return c.returning(t, newKernel)
	}))
	f.total = false
	return f
}

func measuringArrays[T float](measure func(a, b []T) float64) kernelMaker {
	return byRow(func(out *vector.Vector, r row) error {
		var sides [2][]T
		for i, arrays := range r.args {
			from, to := elementsOf(arrays, r.index)
			values := arrays.Children[0]
			if values.HasNulls() && countTrue(values.Valid[from:to]) < to-from {
				return fault.Invalidf("an array with a NULL has no distance or product")
			}
			sides[i] = vector.Values[T](values)[from:to]
		}
		if a, b := len(sides[0]), len(sides[1]); a != b {
			return fault.Invalidf("a distance or product needs arrays of one length, not %d and %d", a, b)
		}
		putFixed(out, T(measure(sides[0], sides[1])))
		return nil
	})
}

// The loops keep four sums, so that an addition need not wait for the one before.

func dot[T float](a, b []T) float64 {
	var s0, s1, s2, s3 T
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	for i, x := range a {
		s0 += x * b[i]
	}
	return float64(s0 + s1 + s2 + s3)
}

func euclidean[T float](a, b []T) float64 {
	var s0, s1, s2, s3 T
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		d0, d1, d2, d3 := a[0]-b[0], a[1]-b[1], a[2]-b[2], a[3]-b[3]
		s0, s1, s2, s3 = s0+d0*d0, s1+d1*d1, s2+d2*d2, s3+d3*d3
	}
	for i, x := range a {
		s0 += (x - b[i]) * (x - b[i])
	}
	return math.Sqrt(float64(s0 + s1 + s2 + s3))
}

func negativeDot[T float](a, b []T) float64 { return -dot(a, b) }

func cosine[T float](a, b []T) float64 {
	return min(max(dot(a, b)/math.Sqrt(dot(a, a)*dot(b, b)), -1), 1)
}

func cosineDistance[T float](a, b []T) float64 { return 1 - cosine(a, b) }
