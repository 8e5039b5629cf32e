package scan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fair"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/formattable"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Plain files say nothing of their rows until they are read, so a plan guesses from their size.
const (
	textRowBytes     = 32
	columnarRowBytes = 8
)

func openFormatTable(t *paimon.Table) (*Source, error) {
	files, err := formattable.OfTable(t)
	if err != nil {
		return nil, err
	}
	return OpenPlain(t, files), nil
}

// OpenPlain returns a source of plain files, which lie in the given table.
func OpenPlain(t *paimon.Table, files *formattable.Set) *Source {
	return &Source{table: t, schema: &paimon.Schema{Fields: files.Fields}, partitionFields: files.Partitions, plain: files}
}

// Plain returns the source's files if no snapshot names them, or else nil.
func (s *Source) Plain() *formattable.Set { return s.plain }

func (s *Source) planPlain(ctx context.Context, request Request) (_ *Plan, err error) {
	for _, field := range request.Columns {
		if t := field.Type.Find(types.Opaque); t != nil {
			return nil, fmt.Errorf("%s: %w", s.plain.Name, fault.Unsupportedf("reading %s (column %q)", t.Name(), field.Name))
		}
	}
	p, rowBytes := &Plan{source: s, request: request}, int64(columnarRowBytes)
	if s.plain.Text != nil {
		rowBytes = textRowBytes
	}
	p.listing, err = s.plain.List(ctx, request.Predicate)
	for _, f := range p.listing.Files {
		p.rows += 1 + f.Size/rowBytes
	}
	return p, err
}

// plainReading is one run of a plan of plain files.
type plainReading struct {
	*Plan
	set     *formattable.Set
	stored  []types.Field // the requested columns that are no partition keys
	workers int
	open    sync.Map // of the *plainFile that a failure would leave open
}

// plainFile is open until its last task ends.
type plainFile struct {
	formattable.File
	*formattable.Open
	set   *formattable.Set
	tasks atomic.Int64
}

func (p *Plan) newPlainReading(workers int) *plainReading {
	set := p.source.plain
	return &plainReading{
		Plan: p, set: set, workers: workers,
		stored: slices.DeleteFunc(slices.Clone(p.request.Columns), func(f types.Field) bool { return set.PartitionIndex(f) >= 0 }),
	}
}

func (p *Plan) readPlain(ctx context.Context, workers int, newWorker func() ([]Filter, vector.Sink)) error {
	pool := make([]*worker, max(1, min(workers, max(len(p.listing.Files), int(p.rows/leastMorselRows)))))
	for i := range pool {
		filters, sink := newWorker()
		pool[i] = newWorkerFor(&p.request, filters, sink)
	}
	r := p.newPlainReading(len(pool))
	defer r.open.Range(func(f, _ any) bool { f.(*plainFile).Close(); return true })
	tasks := make([]task, len(p.listing.Files))
	for i, f := range p.listing.Files {
		tasks[i] = func(ctx context.Context, _ *worker) ([]task, error) { return r.fileTasks(ctx, f) }
	}
	return runTasks(ctx, pool, tasks)
}

// fileTasks opens a file, and returns the tasks that share its rows.
func (r *plainReading) fileTasks(ctx context.Context, file formattable.File) ([]task, error) {
	open, err := r.set.Open(ctx, file, r.stored)
	if err != nil {
		return nil, r.set.Explain(file, err)
	}
	f := &plainFile{File: file, Open: open, set: r.set}
	r.open.Store(f, nil)
	var tasks []task
	release := func() {
		if f.tasks.Add(-1) == 0 {
			r.open.Delete(f)
			f.Close()
		}
	}
	add := func(read func(context.Context, *worker) error) {
		f.tasks.Add(1)
		tasks = append(tasks, func(ctx context.Context, w *worker) ([]task, error) {
			defer release()
			return nil, read(ctx, w)
		})
	}
	f.tasks.Add(1)
	defer release()
	if f.Text != nil {
		for range min(int64(r.workers), 1+f.Size/leastMorselRows) {
			add(func(ctx context.Context, w *worker) error { return r.readText(ctx, w, f) })
		}
		return tasks, nil
	}
	groups, err := r.selectRows(open)
	size := min(max(f.Columnar.Rows()/int64(r.workers), leastMorselRows), mostMorselRows)
	for _, rest := range groups {
		for parts := (rest.Rows() + size - 1) / size; parts > 0; parts-- {
			var rows datafile.Ranges
			rows, rest = rest.Cut(rest.Rows() / parts)
			add(func(ctx context.Context, w *worker) error { return w.read(ctx, f, r.request.Columns, rows, nil) })
		}
	}
	return tasks, r.set.Explain(file, err)
}

func (r *plainReading) selectRows(f *formattable.Open) ([]datafile.Ranges, error) {
	return f.Columnar.Select(r.request.Predicate.Only(r.stored))
}

func (r *plainReading) readText(ctx context.Context, w *worker, f *plainFile) error {
	batch, keys := vector.Batch{Columns: make([]*vector.Vector, len(r.request.Columns))}, map[int]*constant{}
	for c, field := range r.request.Columns {
		if i := r.set.PartitionIndex(field); i >= 0 {
			keys[c] = newConstant(field.Type, f.Partition[i])
		}
	}
	var sinkErr error // which is no fault of the file
	err := f.Text.Read(ctx, r.stored, func(read *vector.Batch) error {
		fair.Yield(read.Len)
		stored := read.Columns
		for c := range batch.Columns {
			if key := keys[c]; key != nil {
				batch.Columns[c], _ = key.Read(0, read.Len, nil) // a constant cannot fail
			} else {
				batch.Columns[c], stored = stored[0], stored[1:]
			}
		}
		batch.Len = read.Len
		sinkErr = w.take(&batch)
		return sinkErr
	})
	if sinkErr != nil {
		return sinkErr
	}
	return r.set.Explain(f.File, err)
}

func (f *plainFile) column(field types.Field) (datafile.Column, error) {
	if i := f.set.PartitionIndex(field); i >= 0 {
		return newConstant(field.Type, f.Partition[i]), nil
	}
	column, err := f.Columnar.Column(field)
	if errors.Is(err, datafile.ErrNoColumn) {
		return newConstant(field.Type, nil), nil
	}
	return plainColumn{column, f}, f.set.Explain(f.File, err)
}

type plainColumn struct {
	datafile.Column
	file *plainFile
}

func (c plainColumn) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	v, err := c.Column.Read(from, n, picks)
	return v, c.file.set.Explain(c.file.File, err)
}

func (p *Plan) plainStats(ctx context.Context) (Stats, error) {
	stats := Stats{Partitions: Count{p.listing.Kept, p.listing.Pruned}, Files: Count{Kept: len(p.listing.Files)}}
	r := p.newPlainReading(1)
	if r.set.Text != nil {
		return stats, nil
	}
	for _, file := range p.listing.Files {
		var groups []datafile.Ranges
		f, err := r.set.Open(ctx, file, r.stored)
		if err == nil {
			groups, err = r.selectRows(f)
			f.Close()
		}
		if err != nil {
			return stats, r.set.Explain(file, err)
		}
		stats.RowGroups.add(groups)
	}
	return stats, nil
}
