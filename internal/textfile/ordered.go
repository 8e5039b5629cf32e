package textfile

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Step lends what it makes of a batch, in which no column may occur twice. With an error it returns the row at fault.
type Step func(*vector.Batch) (_ *vector.Batch, row int, err error)

// ReadInOrder is Read by several goroutines, each with a Step of its own. The sink gets their
// results one at a time, in the file's order, and an error is that of the first chunk with one.
func (r *Reader) ReadInOrder(ctx context.Context, fields []types.Field, workers int, newStep func() Step, sink vector.Sink) error {
	q := &queue{reader: r, sink: sink, last: make(chan struct{})}
	close(q.last)
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			w := &orderedWorker{reader: r, fields: fields, step: newStep(), chunk: chunkPool.Get().(*chunk)}
			defer chunkPool.Put(w.chunk)
			for q.serve(ctx, w) {
			}
		})
	}
	running.Wait()
	if q.ended == io.EOF { //nolint:errorlint // as in chunker.ended
		return nil
	}
	return q.ended
}

// queue gives workers their turns at the sink in the order in which they took their chunks.
type queue struct {
	reader *Reader
	sink   vector.Sink
	ended  error // belongs to whoever has the turn

	mu   sync.Mutex
	last chan struct{} // closed when the last chunk that was taken has had its turn
}

// serve sees one chunk through, and reports whether to go on.
func (q *queue) serve(ctx context.Context, w *orderedWorker) bool {
	q.mu.Lock()
	before, own := q.last, make(chan struct{})
	q.last = own
	err := guarded(func() error { return cmp.Or(ctx.Err(), q.reader.chunks.next(w.chunk)) })
	q.mu.Unlock()
	if err == nil {
		err = guarded(w.parseChunk)
	}
	<-before
	defer close(own)
	q.ended = cmp.Or(q.ended, err)
	for i := 0; i < w.filled && q.ended == nil; i++ {
		q.ended = guarded(func() error { return q.sink(w.held[i]) })
	}
	return q.ended == nil
}

func guarded(work func() error) (err error) {
	defer fault.Recover(&err)
	return work()
}

// orderedWorker holds a chunk's batches until its turn.
type orderedWorker struct {
	reader *Reader
	fields []types.Field
	step   Step
	chunk  *chunk
	parse  func(*chunk) error
	start  func(row int) int // the offset of a row of the batch at hand
	held   []*vector.Batch
	filled int // of held
	rows   int // in those
}

func (w *orderedWorker) parseChunk() error {
	if s := w.reader.schema; w.parse == nil && s.format == CSV {
		p := newCSVParser(s, w.reader.layout, w.fields, w.hold)
		w.parse, w.start = p.parse, func(row int) int { return p.starts[row] }
	} else if w.parse == nil {
		w.parse, w.start = newJSONParser(s, w.fields, w.hold).parse, func(row int) int { return w.chunk.startOfLine(w.rows + row) }
	}
	w.filled, w.rows = 0, 0
	if err := w.chunk.checkText(); err != nil {
		return err
	}
	return w.parse(w.chunk)
}

func (w *orderedWorker) hold(parsed *vector.Batch) error {
	b, row, err := w.step(parsed)
	if err != nil {
		return w.chunk.errorAt(w.start(row), err)
	}
	if w.filled == len(w.held) {
		w.held = append(w.held, &vector.Batch{})
		for _, v := range b.Columns {
			w.held[w.filled].Columns = append(w.held[w.filled].Columns, vector.New(v.Type))
		}
	}
	kept := w.held[w.filled]
	kept.Reset()
	for i, v := range b.Columns {
		if !v.Type.IsNested() && slices.Contains(parsed.Columns, v) { // the parser fills the empty one next, which spares a copy
			*kept.Columns[i], *v = *v, *kept.Columns[i]
		} else {
			kept.Columns[i].Append(v)
		}
	}
	kept.Len, w.filled, w.rows = b.Len, w.filled+1, w.rows+b.Len
	return nil
}

// startOfLine returns the offset of the line that comes after n others that are not blank.
func (c *chunk) startOfLine(n int) (offset int) {
	for line := range bytes.SplitAfterSeq(c.data, []byte{c.lineEnd}) {
		if n -= types.Bit(len(bytes.TrimSpace(line)) > 0); n < 0 {
			break
		}
		offset += len(line)
	}
	return offset
}
