package mergeread

import (
	"context"
	"fmt"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread/aggregate"
)

// Fold sends on the given columns of the rows of a partial-update or aggregation
// table. A key with one version passes as it is stored; the others are folded, a
// column at a time.
func Fold(ctx context.Context, job Job, fields []types.Field, sink vector.Sink) error {
	m := newMerge(job)
	f := &folder{merge: m, sink: sink, out: vector.NewBatch(fields), kept: vector.NewBatch(fields), pools: map[int]*pool{}}
	f.program = newProgram(m.Rules, fields)
	for _, field := range fields {
		function, role, err := f.program.functionOf(field)
		if err != nil {
			return Error{err}
		}
		f.columns = append(f.columns, foldedColumn{field.Name, f.pool(field), function, role})
	}
	for _, g := range f.program.groups {
		for _, field := range g.order {
			g.values = append(g.values, f.pool(field).values)
		}
	}
	return m.run(ctx, f.foldWindow)
}

type folder struct {
	*merge
	program   *program
	columns   []foldedColumn
	pools     map[int]*pool // by field id
	sink      vector.Sink
	out, kept *vector.Batch

	versions []version
	ends     []int32 // of each key's versions
	rows     []int32
	alone    []bool
}

type foldedColumn struct {
	name string
	*pool
	function aggregate.Function
	role     role
}

// pool holds one column of the window's keys that have several versions, cursor
// after cursor.
type pool struct {
	column int // of the merge
	values *vector.Vector
}

func (f *folder) pool(field types.Field) *pool {
	if f.pools[field.ID] == nil {
		f.pools[field.ID] = &pool{f.addColumn(field), vector.New(field.Type)}
	}
	return f.pools[field.ID]
}

func (f *folder) foldWindow() error {
	f.findVersions()
	for _, c := range f.active {
		if err := f.sendLone(c); err != nil {
			return err
		}
	}
	if len(f.ends) == 0 {
		return nil
	}
	for _, p := range f.pools {
		p.values.Reset()
		for _, c := range f.active {
			column, err := c.reader.Column(p.column)
			if err != nil {
				return err
			}
			p.values.AppendRows(column, c.shared)
		}
	}
	if err := f.program.compile(f.versions, f.ends); err != nil {
		return err
	}
	f.out.Reset()
	for i, column := range f.columns {
		if err := column.function.Fold(f.out.Columns[i], f.program.versions(column.role, column.values)); err != nil {
			return Error{fmt.Errorf("merging column %q: %w", column.name, err)}
		}
	}
	f.out.Len = len(f.ends)
	switch f.rows = vector.TrueRows(f.rows[:0], f.program.exists); len(f.rows) {
	case 0:
		return nil
	case f.out.Len:
		return f.sink(f.out)
	}
	f.kept.Take(f.out, f.rows)
	return f.sink(f.kept)
}

// findVersions lists the records of the keys that have several.
func (f *folder) findVersions() {
	f.versions, f.ends = f.versions[:0], f.ends[:0]
	for _, c := range f.active {
		c.shared = c.shared[:0]
	}
	add := func(item uint64) {
		r := f.record(item)
		f.versions = append(f.versions, version{row: int32(len(r.shared)), run: int32(r.run), kind: r.kinds[r.row]})
		r.shared = append(r.shared, int32(r.row))
	}
	for n, i := range f.superseded {
		add(f.items[i])
		if n+1 == len(f.superseded) || f.superseded[n+1] != i+1 {
			add(f.items[i+1])
			f.ends = append(f.ends, int32(len(f.versions)))
		}
	}
	starts := append(f.rows[:0], 0)
	for i, c := range f.active {
		starts = append(starts, starts[i]+int32(len(c.shared)))
	}
	for i := range f.versions {
		f.versions[i].row += starts[f.versions[i].run]
	}
	f.rows = starts
}

// sendLone sends a cursor's rows that are their key's only version.
func (f *folder) sendLone(c *cursor) error {
	alone := vector.Resize(&f.alone, c.to-c.at)
	vector.Fill(alone, true)
	for _, row := range c.shared {
		alone[int(row)-c.at] = false
	}
	for i := 0; i < len(alone) && len(c.unfit) > 0; i++ {
		alone[i] = alone[i] && !c.unfit[c.at+i]
	}
	if f.rows = vector.TrueRows(f.rows[:0], alone); len(f.rows) == 0 {
		return nil
	}
	window := &vector.Batch{Len: len(alone), Columns: make([]*vector.Vector, len(f.columns))}
	for i, column := range f.columns {
		block, err := c.reader.Column(column.column)
		if err != nil {
			return err
		}
		window.Columns[i] = block.Slice(c.at, c.to)
	}
	if len(f.rows) < window.Len {
		f.kept.Take(window, f.rows)
		window = f.kept
	}
	return f.sink(window)
}
