package scan

import (
	"context"
	"slices"
	"sync"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/readahead"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// segment is consecutive stored rows: one data file or, under data evolution,
// several side by side. A column is in the first file that has it.
type segment struct {
	source    *Source
	partition []types.Value
	files     []*file // data files from the newest, then blob files likewise
	deletion  *paimon.DeletionVector
	deleted   func() (*datafile.Mask, error)
	window    *datafile.Range // the rows that are read, or nil for all
	isRemoved bool            // the rows are those that a Diff finds Before
}

// segments prepares a split for one read: a segment per file of a section, else one.
// A comparison makes its own.
func (p *Plan) segments(ctx context.Context, s split, pool *readahead.Pool) (segments []*segment) {
	if s.compared != nil {
		return nil
	}
	size := len(s.entries)
	if s.merged != nil {
		size = 1
	}
	for entries := range slices.Chunk(s.entries, size) {
		deletion := p.deletion(entries...)
		if p.source.readsFileDiff() && s.merged != nil && s.section.Files[len(segments)].Side == mergeread.Before {
			deletion = p.oldDeletions[entries[0].FileID()]
		}
		segments = append(segments, p.newSegment(ctx, s.partition, entries, deletion, pool))
	}
	return segments
}

func (p *Plan) newSegment(ctx context.Context, partition []types.Value, entries []*entry, deletion *paimon.DeletionVector,
	pool *readahead.Pool) *segment {
	s := &segment{source: p.source, partition: partition, deletion: deletion}
	for _, e := range entries {
		s.files = append(s.files, newFile(ctx, p.source.table, e, pool))
	}
	s.deleted = sync.OnceValues(func() (*datafile.Mask, error) {
		if p.source.readsWritten() && p.source.onlyAdds() {
			return s.retractions()
		}
		if deletion == nil {
			return nil, nil
		}
		return p.source.table.DeletedRows(ctx, deletion, entries[0].File.Rows)
	})
	return s
}

func (s *segment) column(field types.Field) (datafile.Column, error) {
	if field.ID == LocatorField.ID {
		return s.locatorColumn(), nil
	}
	if field.ID == RowKindField.ID {
		return s.rowKindColumn()
	}
	column, err := s.storedColumn(field)
	if err == nil && s.source.isTracking(field) {
		column = s.trackingColumn(field, column)
	}
	return column, err
}

func (s *segment) storedColumn(field types.Field) (datafile.Column, error) {
	if i := indexOfID(s.source.partitionFields, field.ID); i >= 0 {
		return newConstant(field.Type, s.partition[i]), nil
	}
	switch mode := s.source.schema.BlobMode(field); {
	case mode.IsPointer():
		return s.pointerColumn(field)
	case s.source.schema.IsPacked(field):
		return s.packedColumn(field)
	case mode == paimon.ManagedBlobs:
		return s.blobColumn(field), nil
	}
	for _, f := range s.files {
		if stored, ok := f.field(field.ID); ok && f.isDedicated() {
			return &splicedColumn{field: field, pieces: s.pieces(field), out: vector.New(field.Type)}, nil
		} else if ok {
			return f.column(stored, field.Type)
		}
	}
	return newConstant(field.Type, nil), nil
}

// selectRows returns, for each row group of the first file, the rows that may match p.
func (s *segment) selectRows(p *predicate.Predicate) ([]datafile.Ranges, error) {
	p = p.Only(s.source.schema.Fields) // the hidden columns are not as they are stored
	groups, err := s.files[0].selectRows(p)
	for i := 1; i < len(s.files) && err == nil && !s.files[i].isDedicated(); i++ {
		supplied := slices.DeleteFunc(slices.Clone(s.files[i].fields), func(field types.Field) bool {
			return slices.ContainsFunc(s.files[:i], func(newer *file) bool { return indexOfID(newer.fields, field.ID) >= 0 })
		})
		if part := p.Only(supplied); part != nil {
			var others []datafile.Ranges
			others, err = s.files[i].selectRows(part)
			narrow(groups, slices.Concat(others...))
		}
	}
	return groups, err
}

// narrow takes from each row group the rows that are not among rows.
func narrow(groups []datafile.Ranges, rows datafile.Ranges) {
	for g := range groups {
		groups[g] = groups[g].Intersect(rows)
	}
}

// open reads whole blocks of the rows that may match p, as a merge does.
func (s *segment) open(fields []types.Field, p *predicate.Predicate) (*blockReader, error) {
	groups, err := s.selectRows(p)
	if err != nil {
		return nil, err
	}
	return s.openRows(fields, groups)
}

func (s *segment) openRows(fields []types.Field, groups []datafile.Ranges) (*blockReader, error) {
	deleted, err := s.deleted()
	rows := slices.Concat(groups...)
	return &blockReader{
		segment: s, deleted: deleted, fields: fields, rows: rows, walk: blocks{rows: rows, size: vector.BatchRows},
		columns: make([]datafile.Column, len(fields)), loaded: make([]*vector.Vector, len(fields)),
	}, err
}

// blockReader opens and reads each column only when it is asked for.
type blockReader struct {
	segment *segment
	deleted *datafile.Mask
	fields  []types.Field
	rows    datafile.Ranges
	walk    blocks
	columns []datafile.Column
	from    int64
	n       int
	loaded  []*vector.Vector
}

func (r *blockReader) Next() (int64, int) {
	clear(r.loaded)
	r.from, r.n = r.walk.Next()
	return r.from, r.n
}

func (r *blockReader) Column(i int) (_ *vector.Vector, err error) {
	if r.columns[i] == nil {
		r.columns[i], err = r.segment.column(r.fields[i])
		r.segment.expect(r.fields[i:i+1], r.rows)
	}
	if r.loaded[i] == nil && err == nil {
		r.loaded[i], err = r.columns[i].Read(r.from, r.n, nil)
	}
	return r.loaded[i], err
}

func (r *blockReader) Deleted() *datafile.Mask { return r.deleted }

func (r *blockReader) Close() { closeColumns(r.columns) }

// constant is a column that has one value in every row.
type constant struct{ one, out *vector.Vector }

func newConstant(t *types.Type, value types.Value) *constant {
	return &constant{vector.Of(t, value), vector.New(t)}
}

func (c *constant) Read(_ int64, n int, picks []int32) (*vector.Vector, error) {
	if picks != nil {
		n = len(picks)
	}
	if c.out.Len != n {
		c.out.Repeat(c.one, n)
	}
	return c.out, nil
}

func (*constant) RowSize() int64 { return 8 }
func (*constant) Close()         {}
