package aggregate

import (
	"bytes"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/datasketches-go/hll"
	"github.com/apache/datasketches-go/theta"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// A union unites two or more serialised sets.
type union func(sets [][]byte) ([]byte, error)

func uniting(unite union) func(*column) (Function, error) {
	add := func(accumulator types.Value, inputs []types.Value) (types.Value, error) {
		sets := [][]byte{[]byte(accumulator.(string))}
		for _, input := range inputs {
			sets = append(sets, []byte(input.(string)))
		}
		united, err := guarded(unite, sets)
		if err != nil && fault.KindOf(err) == fault.Internal {
			err = fault.Invalidf("a value is malformed: %w", err)
		}
		return string(united), err
	}
	return func(c *column) (Function, error) { return &combiner{column: c, add: skippingNulls(add)}, nil }
}

// guarded turns a panic into an error: the sketch decoders index their input without checking its length.
func guarded(unite union, sets [][]byte) (united []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return unite(sets)
}

// pairwise serialises after every step, as Java does, which shows in a sketch's estimate.
func pairwise(unite func(older, newer []byte) ([]byte, error)) union {
	return func(sets [][]byte) (united []byte, err error) {
		united = sets[0]
		for i := 1; i < len(sets) && err == nil; i++ {
			united, err = unite(united, sets[i])
		}
		return united, err
	}
}

func readBitmap(data []byte) (*roaring.Bitmap, error) {
	bitmap := roaring.New()
	if _, err := bitmap.ReadFrom(bytes.NewReader(data)); err != nil {
		return nil, err
	}
	return bitmap, nil
}

func uniteBitmaps32(sets [][]byte) ([]byte, error) {
	united := roaring.New()
	for _, set := range sets {
		bitmap, err := readBitmap(set)
		if err != nil {
			return nil, err
		}
		united.Or(bitmap)
	}
	united.RunOptimize()
	return united.ToBytes()
}

func uniteHLL(older, newer []byte) ([]byte, error) {
	sketch, err := hll.NewHllSketchFromSlice(older, true)
	if err != nil {
		return nil, err
	}
	u, err := hll.NewUnionFromSlice(newer)
	if err != nil {
		return nil, err
	}
	if a, b := sketch.GetLgConfigK(), u.GetLgConfigK(); a != b {
		return nil, fault.Unsupportedf("uniting HLL sketches of different sizes (lgK %d and %d)", a, b)
	}
	if err := u.UpdateSketch(sketch); err != nil {
		return nil, err
	}
	if sketch, err = u.GetResult(hll.TgtHllTypeHll4); err != nil {
		return nil, err
	}
	return sketch.ToCompactSlice()
}

func uniteTheta(older, newer []byte) ([]byte, error) {
	u, err := theta.NewUnion()
	if err != nil {
		return nil, err
	}
	for _, data := range [][]byte{older, newer} {
		const familyByte, updatableFamily = 2, 2
		if len(data) > familyByte && data[familyByte] == updatableFamily {
			return nil, fault.Unsupportedf("uniting a theta sketch that is not compact")
		}
		sketch, err := theta.Decode(data, theta.DefaultSeed)
		if err != nil {
			return nil, err
		}
		if err := u.Update(sketch); err != nil {
			return nil, err
		}
	}
	united, err := u.OrderedResult()
	if err != nil {
		return nil, err
	}
	return united.MarshalBinary()
}
