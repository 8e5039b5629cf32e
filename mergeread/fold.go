package mergeread

import (
	"context"
	"math"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Fold sends on the given columns of the rows of a partial-update or aggregation
// table. A key with one version passes as it is stored; the others are folded, a
// column at a time.
func Fold(ctx context.Context, job Job, fields []types.Field, sink vector.Sink) error {
	folding, err := newFolding(newMerge(job), fields)
	if err != nil {
		return err
	}
	f := &foldedRead{folding: folding, sink: sink, out: vector.NewBatch(fields), kept: vector.NewBatch(fields)}
	return f.run(ctx, f.sendWindow)
}

// folding folds the keys of a window that have several versions.
type folding struct {
	*merge
	folder   *Folder
	sources  []int    // of the folder's inputs, among the merge's columns
	versions Versions // its values are the cursors' shared rows, cursor after cursor
	runs     []int32  // per version
	starts   []int32
}

func newFolding(m *merge, fields []types.Field) (*folding, error) {
	folder, err := m.NewFolder(fields)
	if err != nil {
		return nil, err
	}
	f := &folding{merge: m, folder: folder, versions: Versions{Values: vector.NewBatch(folder.inputs).Columns}}
	for _, field := range folder.inputs {
		f.sources = append(f.sources, m.addColumn(field))
	}
	return f, nil
}

// begin forgets the last window's versions.
func (f *folding) begin() {
	f.versions.Rows, f.versions.Ends, f.runs = f.versions.Rows[:0], f.versions.Ends[:0], f.runs[:0]
	for _, c := range f.active {
		c.shared = c.shared[:0]
	}
}

// addKey adds the items of one key.
func (f *folding) addKey(items []uint64) {
	highest := f.highestLevel(items)
	for _, item := range items {
		r := f.record(item)
		if r.file.Level <= highest {
			f.versions.Rows, f.runs = append(f.versions.Rows, int32(len(r.shared))), append(f.runs, int32(r.run))
		}
		r.shared = append(r.shared, int32(r.row))
	}
	f.versions.Ends = append(f.versions.Ends, int32(len(f.versions.Rows)))
}

// highestLevel returns the last level that counts for a key. Where compactions look up,
// the first record above level 0 has all older ones folded into it.
func (f *folding) highestLevel(items []uint64) int32 {
	highest := int32(math.MaxInt32)
	for i := 0; i < len(items) && f.looksUp; i++ {
		if level := f.record(items[i]).file.Level; level > 0 {
			highest = min(highest, level)
		}
	}
	return highest
}

// fold appends the rows of the added keys to dst, and lends their kinds.
func (f *folding) fold(dst []*vector.Vector) ([]byte, error) {
	v := &f.versions
	if len(v.Ends) == 0 {
		return nil, nil
	}
	v.Kinds, f.starts = v.Kinds[:0], f.starts[:0]
	for _, values := range v.Values {
		values.Reset()
	}
	for _, c := range f.active {
		f.starts = append(f.starts, int32(len(v.Kinds)))
		for _, row := range c.shared {
			v.Kinds = append(v.Kinds, c.kinds[row])
		}
		if err := c.appendRows(v.Values, f.sources, c.shared); err != nil {
			return nil, err
		}
	}
	for i, run := range f.runs {
		v.Rows[i] += f.starts[run]
	}
	return f.folder.Fold(dst, *v)
}

// foldedRead sends on a window's rows in no order, which spares most a copy.
type foldedRead struct {
	*folding
	sink      vector.Sink
	out, kept *vector.Batch
	rows      []int32
	alone     []bool
}

func (f *foldedRead) sendWindow() error {
	f.begin()
	for rest := f.superseded; len(rest) > 0; {
		n := consecutive(rest)
		f.addKey(f.items[rest[0] : rest[n-1]+2])
		rest = rest[n:]
	}
	for _, c := range f.active {
		if err := f.sendLone(c); err != nil {
			return err
		}
	}
	f.out.Reset()
	kinds, err := f.fold(f.out.Columns)
	if err != nil {
		return err
	}
	f.out.Len, f.rows = len(kinds), f.rows[:0]
	for row, kind := range kinds {
		if kind != deleteKind {
			f.rows = append(f.rows, int32(row))
		}
	}
	return f.send(f.out)
}

// sendLone sends a cursor's rows that are their key's only version.
func (f *foldedRead) sendLone(c *cursor) error {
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
	window := &vector.Batch{Len: len(alone), Columns: make([]*vector.Vector, len(f.out.Columns))}
	for i := range window.Columns {
		block, err := c.reader.Column(f.sources[i])
		if err != nil {
			return err
		}
		window.Columns[i] = block.Slice(c.at, c.to)
	}
	return f.send(window)
}

// send passes on the rows of b that f.rows lists.
func (f *foldedRead) send(b *vector.Batch) error {
	switch len(f.rows) {
	case 0:
		return nil
	case b.Len:
		return f.sink(b)
	}
	f.kept.Take(b, f.rows)
	return f.sink(f.kept)
}
