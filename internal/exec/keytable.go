package exec

import (
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// keyTable numbers distinct keys from 0, in the order it first sees them. NULL
// is a key like any other.
//
// A hash index knows every key. In front of it, a directIndex answers without
// hashing while the key columns are dictionary codes or small ranges of integers.
type keyTable struct {
	keys   *vector.Batch // row i is the key with the id i
	hashed hashIndex
	direct directIndex

	missed    *vector.Batch
	missedIDs []int32
}

func newKeyTable(fields []types.Field) *keyTable {
	return &keyTable{keys: vector.NewBatch(fields), missed: vector.NewBatch(fields)}
}

// size is the number of bytes that grow with the keys, with their buffers' spare room and
// about half of what they have outgrown, which stays until it is collected.
func (t *keyTable) size() int64 {
	size := t.keys.Size(0, t.keys.Len) + t.hashed.size()
	for _, column := range t.keys.Columns {
		size += int64(cap(column.Data)*3/2 - len(column.Data))
	}
	return size
}

// intern sets ids[i] to the id of row i of keys, and adds the keys that are new.
func (t *keyTable) intern(keys *vector.Batch, ids []int32) {
	missing, ok := t.direct.lookup(keys, ids)
	switch {
	case !ok:
		t.hashed.assign(t.keys, keys, ids)
	case len(missing) > 0:
		t.missed.Take(keys, missing)
		t.hashed.assign(t.keys, t.missed, vector.Resize(&t.missedIDs, len(missing)))
		t.direct.learn(missing, t.missedIDs, ids)
	}
}
