package scan

import (
	"context"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fair"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Filter is one conjunct of a statement's filter. It belongs to one worker.
type Filter interface {
	// Columns lists the positions in Request.Columns that Select reads.
	Columns() []int
	// Select returns the rows that pass, ascending and lent. Columns of b that
	// the filter did not ask for may be nil.
	Select(b *vector.Batch) ([]int32, error)
}

// blockBytes is the size at which wide rows end a block early.
const blockBytes = 4 << 20

// worker reads morsels into one sink.
type worker struct {
	request *Request
	filters []Filter
	sink    vector.Sink
	lastUse []int // per column, the last filter that reads it

	columns        []datafile.Column
	from           int64 // of the block
	n              int
	picks          []int32 // the rows of the block that are left; nil for all
	batch          vector.Batch
	narrowed       [][2]*vector.Vector // per column, used in turn
	buffer, passed []int32
}

func newWorkerFor(request *Request, filters []Filter, sink vector.Sink) *worker {
	w := &worker{request: request, filters: filters, sink: sink, lastUse: make([]int, len(request.Columns))}
	for f, filter := range filters {
		for _, c := range filter.Columns() {
			w.lastUse[c] = f
		}
	}
	vector.Fill(w.lastUse[:request.Outputs], len(filters))
	w.batch.Columns = make([]*vector.Vector, len(request.Columns))
	w.narrowed = make([][2]*vector.Vector, len(request.Columns))
	return w
}

// columnSource is a segment or a plain file.
type columnSource interface {
	column(types.Field) (datafile.Column, error)
}

// read sends on the rows of a segment that are in rows, not dropped, and pass.
func (w *worker) read(ctx context.Context, s columnSource, fields []types.Field, rows datafile.Ranges, dropped *datafile.Mask) error {
	defer func() {
		closeColumns(w.columns)
		w.columns = w.columns[:0]
	}()
	rowSize := int64(1)
	for _, field := range fields {
		column, err := s.column(field)
		if err != nil {
			return err
		}
		w.columns = append(w.columns, column)
		rowSize += column.RowSize()
	}
	walk := blocks{rows: rows, size: min(max(blockBytes/rowSize, 1), vector.BatchRows)}
	for w.from, w.n = walk.Next(); w.n > 0; w.from, w.n = walk.Next() {
		if err := ctx.Err(); err != nil {
			return err
		}
		fair.Yield(w.n)
		clear(w.batch.Columns)
		if w.batch.Len, w.picks = w.n, dropped.Picks(&w.buffer, w.from, w.n); w.picks != nil {
			w.batch.Len = len(w.picks)
		}
		if err := w.filterAndSend(); err != nil {
			return err
		}
	}
	return nil
}

// take sends on the rows of a batch of all requested columns that pass.
func (w *worker) take(b *vector.Batch) error {
	w.batch.Len, w.picks = b.Len, nil
	copy(w.batch.Columns, b.Columns)
	return w.filterAndSend()
}

// filterAndSend loads the columns that the batch lacks as they are needed.
func (w *worker) filterAndSend() error {
	if w.batch.Len == 0 {
		return nil
	}
	for f, filter := range w.filters {
		for _, c := range filter.Columns() {
			if err := w.load(c); err != nil {
				return err
			}
		}
		rows, err := filter.Select(&w.batch)
		if err != nil || len(rows) == 0 {
			return err
		}
		if len(rows) < w.batch.Len {
			w.narrow(rows, f)
		}
	}
	for c := range w.request.Outputs {
		if err := w.load(c); err != nil {
			return err
		}
	}
	return w.sink(&vector.Batch{Len: w.batch.Len, Columns: w.batch.Columns[:w.request.Outputs]})
}

func (w *worker) load(c int) (err error) {
	if w.batch.Columns[c] == nil {
		w.batch.Columns[c], err = w.columns[c].Read(w.from, w.n, w.picks)
	}
	return err
}

// narrow keeps the rows that passed filter f, in the columns that are needed after it.
func (w *worker) narrow(rows []int32, f int) {
	for c, column := range w.batch.Columns {
		if column == nil || w.lastUse[c] <= f {
			continue
		}
		pair := &w.narrowed[c]
		if pair[0], pair[1] = pair[1], pair[0]; pair[0] == nil {
			pair[0] = vector.New(column.Type)
		}
		pair[0].Take(column, rows)
		w.batch.Columns[c] = pair[0]
	}
	if w.batch.Len = len(rows); w.picks == nil {
		w.passed = append(w.passed[:0], rows...)
		w.picks = w.passed
	} else {
		vector.Gather(w.picks, w.picks, rows)
		w.picks = w.picks[:len(rows)]
	}
}

// blocks cuts ranges of rows into blocks.
type blocks struct {
	rows datafile.Ranges
	size int64
	done int64 // rows of the first range
}

// Next returns the next block; at the end n is 0.
func (b *blocks) Next() (from int64, n int) {
	if len(b.rows) == 0 {
		return 0, 0
	}
	from = b.rows[0].From + b.done
	size := min(b.size, b.rows[0].To-from)
	if b.done += size; from+size == b.rows[0].To {
		b.rows, b.done = b.rows[1:], 0
	}
	return from, int(size)
}

func closeColumns(columns []datafile.Column) {
	for _, column := range columns {
		if column != nil {
			column.Close()
		}
	}
}
