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

	added     []int32
	missed    *vector.Batch
	missedIDs []int32
}

// hashIndex maps keys to ids by open addressing.
type hashIndex interface {
	// assign sets the id of each row of keys. It gives unseen keys the ids from
	// next on, and appends the first row of each to added.
	assign(keys *vector.Batch, ids []int32, next int32, added []int32) []int32
	size() int64
}

func newKeyTable(fields []types.Field) *keyTable {
	t := &keyTable{keys: vector.NewBatch(fields), missed: vector.NewBatch(fields)}
	if len(fields) == 1 && fields[0].Type.Layout().IsInt() {
		t.hashed = &intIndex{}
	} else {
		t.hashed = newBytesIndex(len(fields))
	}
	return t
}

// size is the number of bytes that grow with the keys.
func (t *keyTable) size() int64 { return t.keys.Size(0, t.keys.Len) + t.hashed.size() }

// intern sets ids[i] to the id of row i of keys, and adds the keys that are new.
func (t *keyTable) intern(keys *vector.Batch, ids []int32) {
	missing, ok := t.direct.lookup(keys, ids)
	switch {
	case !ok:
		t.internHashed(keys, ids)
	case len(missing) > 0:
		t.missed.Take(keys, missing)
		t.internHashed(t.missed, vector.Resize(&t.missedIDs, len(missing)))
		t.direct.learn(missing, t.missedIDs, ids)
	}
}

func (t *keyTable) internHashed(keys *vector.Batch, ids []int32) {
	t.added = t.hashed.assign(keys, ids, int32(t.keys.Len), t.added[:0])
	if len(t.added) > 0 {
		t.keys.AppendRows(keys, t.added)
	}
}
