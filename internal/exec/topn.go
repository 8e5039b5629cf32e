package exec

import (
	"bytes"

	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// topN feeds a sorter only the rows that may be among the first n. The limit
// above the sort drops the few others that it lets through.
type topN struct {
	*sorter
	n      int
	bound  []byte // the n-th key at the last cut; nil before the first
	shared *topBound

	batch vector.Keys
	rows  []int32
	spare *run
}

// newTopN returns a sink that first compares columns, which costs less than making sort keys.
func newTopN(w *sorter, shared *topBound) vector.Sink {
	const mostCompared = 3
	t := &topN{sorter: w, n: w.node.Top, shared: shared}
	filter := &boundFilter{bound: shared, keys: min(len(shared.keys), mostCompared), layout: plan.IDs(w.node.Input.Columns())}
	return filterSink(filter, vector.NewBatch(w.fields), w.keys.values.paced(t.add))
}

func (t *topN) add(b *vector.Batch) error {
	t.batch.Reset()
	if err := t.keys.encode(&t.batch, b); err != nil {
		return err
	}
	t.rows = t.rows[:0]
	for i := range b.Len {
		if t.bound == nil || bytes.Compare(t.batch.At(i), t.bound) < 0 {
			t.rows = append(t.rows, int32(i))
		}
	}
	if len(t.rows) == 0 {
		return nil
	}
	t.open.appendRows(b, &t.batch, t.rows)
	if t.open.rows.Len >= 2*t.n {
		t.cut()
	}
	return t.account()
}

// cut keeps the first n open rows.
func (t *topN) cut() {
	if t.spare == nil {
		t.spare = t.newRun()
	}
	t.spare.reset()
	t.spare.appendRows(t.open.rows, &t.open.keys, t.open.keys.Sort()[:t.n])
	t.open, t.spare = t.spare, t.open
	t.bound = append(t.bound[:0], t.open.keys.At(t.n-1)...)
	t.shared.offer(t.bound, t.open.rows, t.n-1)
}
