package expr

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/flightd/flightd/internal/vector"
)

// sortStep is about the most keys that are sorted in a step that nothing interrupts.
const sortStep = 8 * vector.BatchRows

// sortKeys is keys.Sort, which stops when ctx ends. It deals many keys into the
// ranges between some random ones, and sorts each range.
func sortKeys(ctx context.Context, keys *vector.Keys) ([]int32, error) {
	n := keys.Len()
	if n <= sortStep {
		return keys.Sort(), nil
	}
	splitters := make([][]byte, 4*n/sortStep)
	for i := range splitters {
		splitters[i] = keys.At(rand.IntN(n))
	}
	slices.SortFunc(splitters, bytes.Compare)
	ranges := make([][]int32, 2*len(splitters)+1) // an odd one holds the keys that equal a splitter
	err := inSteps(ctx, n, func(from, to int) error {
		for row := from; row < to; row++ {
			i, equal := slices.BinarySearchFunc(splitters, keys.At(row), bytes.Compare)
			if i *= 2; equal {
				i++
			}
			ranges[i] = append(ranges[i], int32(row))
		}
		return nil
	})
	sorted := make([]int32, 0, n)
	var part vector.Keys
	for i := 0; i < len(ranges) && err == nil; i++ {
		if err = ctx.Err(); i%2 == 1 {
			sorted = append(sorted, ranges[i]...)
			continue
		}
		part.Reset()
		for _, row := range ranges[i] {
			part.Add(keys.At(int(row)))
		}
		vector.Gather(vector.Grow(&sorted, part.Len()), ranges[i], part.Sort())
	}
	return sorted, err
}

// sortValues leaves the keys of v in keys, and returns its rows in their order.
func sortValues(ctx context.Context, keys *vector.Keys, v *vector.Vector) ([]int32, error) {
	if v.Len <= vector.BatchRows {
		encode(keys, v)
		return keys.Sort(), nil
	}
	keys.Reset()
	err := inSteps(ctx, v.Len, func(from, to int) error {
		keys.Append([]*vector.Vector{v.Slice(from, to)}, []vector.Order{{}})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return sortKeys(ctx, keys)
}

// inSteps calls step for consecutive ranges of n items, until it fails or ctx ends.
func inSteps(ctx context.Context, n int, step func(from, to int) error) (err error) {
	for from := 0; from < n && err == nil; from += vector.BatchRows {
		if err = ctx.Err(); err == nil {
			err = step(from, min(n, from+vector.BatchRows))
		}
	}
	return err
}
