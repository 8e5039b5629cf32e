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
	steps   []*step
	sink    vector.Sink
	lastUse []int // per column, the last step that reads it

	movable, sinceReorder int // steps; rows

	columns        []datafile.Column
	from           int64 // of the block
	n              int
	picks          []int32 // the rows of the block that are left; nil for all
	batch          vector.Batch
	narrowed       [][2]*vector.Vector // per column, used in turn
	buffer, passed []int32
}

func newWorkerFor(request *Request, filters []Filter, sink vector.Sink) *worker {
	w := &worker{request: request, sink: sink, lastUse: make([]int, len(request.Columns))}
	w.steps, w.movable = newSteps(filters)
	w.findLastUses()
	w.batch.Columns = make([]*vector.Vector, len(request.Columns))
	w.narrowed = make([][2]*vector.Vector, len(request.Columns))
	return w
}

func (w *worker) findLastUses() {
	for i, s := range w.steps {
		for _, c := range s.columns {
			w.lastUse[c] = i
		}
	}
	vector.Fill(w.lastUse[:w.request.Outputs], len(w.steps))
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
	for _, s := range w.steps {
		if s.judgesValues() {
			datafile.KeepCodes(w.columns[s.columns[0]])
		}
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
	if w.sinceReorder += w.batch.Len; w.sinceReorder > reorderRows && w.movable > 1 {
		reorder(w.steps[:w.movable])
		w.findLastUses()
		w.sinceReorder = 0
	}
	for i, s := range w.steps {
		s.tested += float64(w.batch.Len)
		if err := w.apply(i); err != nil || w.batch.Len == 0 {
			return err
		}
		s.passed += float64(w.batch.Len)
	}
	for c := range w.request.Outputs {
		if err := w.load(c); err != nil {
			return err
		}
		w.decode(c)
	}
	return w.sink(&vector.Batch{Len: w.batch.Len, Columns: w.batch.Columns[:w.request.Outputs]})
}

// apply narrows the batch to the rows that pass a step.
func (w *worker) apply(i int) error {
	s := w.steps[i]
	for _, c := range s.columns {
		if err := w.load(c); err != nil {
			return err
		}
	}
	if rows, ok, err := s.selectByCodes(&w.batch); ok || err != nil {
		w.narrow(rows, i+1)
		return err
	}
	for _, c := range s.columns {
		w.decode(c)
	}
	for f, filter := range s.filters {
		rows, err := filter.Select(&w.batch)
		if err != nil {
			return err
		}
		if w.narrow(rows, i+types.Bit(f == len(s.filters)-1)); len(rows) == 0 {
			break
		}
	}
	return nil
}

func (w *worker) load(c int) (err error) {
	if w.batch.Columns[c] == nil {
		w.batch.Columns[c], err = w.columns[c].Read(w.from, w.n, w.picks)
	}
	return err
}

// decode gives a column of numbers its values, if it has codes.
func (w *worker) decode(c int) {
	if coded := w.batch.Columns[c]; isCoded(coded) {
		plain := w.spare(c)
		plain.Reset()
		plain.AppendRows(coded.Dict, vector.Values[int32](coded))
		plain.Valid = append(plain.Valid, coded.Valid...)
		w.batch.Columns[c] = plain
	}
}

// spare returns a vector that is not the batch's column c, to take its place.
func (w *worker) spare(c int) *vector.Vector {
	pair := &w.narrowed[c]
	if pair[0], pair[1] = pair[1], pair[0]; pair[0] == nil {
		pair[0] = vector.New(w.batch.Columns[c].Type)
	}
	return pair[0]
}

// narrow keeps some rows, in the columns that are needed from a step on.
func (w *worker) narrow(rows []int32, next int) {
	if len(rows) == w.batch.Len || len(rows) == 0 {
		w.batch.Len = len(rows)
		return
	}
	for c, column := range w.batch.Columns {
		if column != nil && w.lastUse[c] >= next {
			kept := w.spare(c)
			kept.Take(column, rows)
			w.batch.Columns[c] = kept
		}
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
