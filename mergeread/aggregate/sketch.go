package aggregate

import (
	"bytes"
	"errors"
	"fmt"
	"math"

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

var errBadSketch = errors.New("not a sketch")

// plausibleHLL checks the sizes in a header, which the library allocates by before it reads what they describe.
func plausibleHLL(data []byte) bool {
	const lgKAt, lgTableAt, maxLgK = 3, 4, 21
	const setPreamble, arrayPreamble = 3, 10 // in words, of which the last counts the entries of a table
	if len(data) < 8 || data[lgKAt] > maxLgK || data[lgTableAt] > maxLgK {
		return false
	}
	words := int(data[0] & 0x3f)
	return words != setPreamble && words != arrayPreamble ||
		len(data) >= 4*words && int(le.Uint32(data[4*words-4:])) <= len(data)
}

func uniteHLL(older, newer []byte) ([]byte, error) {
	if !plausibleHLL(older) || !plausibleHLL(newer) {
		return nil, errBadSketch
	}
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

func readTheta(data []byte) (*theta.CompactSketch, error) {
	const versionAt, familyAt, entryBitsAt = 1, 2, 3
	const packedVersion, updatableFamily = 4, 2
	switch {
	case len(data) < 8 || data[versionAt] == packedVersion && data[entryBitsAt] == 0: // any count would fit
		return nil, errBadSketch
	case data[familyAt] == updatableFamily:
		return nil, fault.Unsupportedf("uniting a theta sketch that is not compact")
	}
	return theta.Decode(data, theta.DefaultSeed)
}

func uniteTheta(older, newer []byte) ([]byte, error) {
	u, err := theta.NewUnion()
	if err != nil {
		return nil, err
	}
	for _, data := range [][]byte{older, newer} {
		sketch, err := readTheta(data)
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
	data, err := united.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return withJavaHeader(data), nil
}

// withJavaHeader changes the parts of a theta sketch's header in which the library, harmlessly, differs from Java.
func withJavaHeader(data []byte) []byte {
	const flagsAt, seedHashAt, samplingRateAt, singleItemFlag = 5, 6, 12, 0x20
	switch {
	case data[0] > 1: // the header's length in words
		le.PutUint32(data[samplingRateAt:], math.Float32bits(1))
	case len(data) > 8:
		data[flagsAt] |= singleItemFlag
	default:
		clear(data[seedHashAt:])
	}
	return data
}
