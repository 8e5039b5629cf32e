package fileindex

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/flightd/flightd/internal/types"
)

// maxBloomHashes is more than the smallest positive rate of false matches asks for.
const maxBloomHashes = 1100

// bloomMayHold reports whether any of the values may be in a filter.
func bloomMayHold(body []byte, t *types.Type, values []types.Value) (bool, error) {
	c := &cursor{data: body}
	hashes, filter := c.int(), c.data
	if hashes < 1 || hashes > maxBloomHashes || len(filter) == 0 {
		return false, errMalformed
	}
	if t.Kind == types.Boolean || t.Kind == types.Decimal { // Java has no hash for them
		return true, nil
	}
	return slices.ContainsFunc(values, func(value types.Value) bool {
		hash := hashOf(t, value)
		probe, step := int32(hash), int32(hash>>32)
		for range hashes {
			probe += step
			if bit := int(probe^probe>>31) % (8 * len(filter)); filter[bit/8]>>(bit%8)&1 == 0 {
				return false
			}
		}
		return true
	}), nil
}

// hashOf is XXH64 for strings, and Thomas Wang's hash, with signed shifts, for the rest.
func hashOf(t *types.Type, value types.Value) int64 {
	if text, ok := value.(string); ok {
		return int64(xxhash.Sum64String(text))
	}
	n := javaBits(t, value)
	n = n<<21 - n - 1
	n = (n ^ n>>24) * 265
	n = (n ^ n>>14) * 21
	n ^= n >> 28
	return n + n<<31
}
