package importer

import (
	"context"
	"fmt"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// batchBytes is about the most that a batch of Parquet rows or of files holds.
const batchBytes = 4 << 20

// parquetSource reads files that have the same columns, in any order and of types that have one in common.
type parquetSource struct {
	*inputs
	columns []string
	stored  map[*file][]types.Field // in the order of columns
}

func (s *parquetSource) with(f *file, use func(*parquet.File) error) error {
	open, err := s.open(f)
	if err != nil {
		return f.explain(err)
	}
	defer open.Close()
	file, err := parquet.Open(datafile.Input{ReaderAt: open, Size: f.size, Path: f.name})
	if err != nil {
		return f.explain(err)
	}
	return use(file)
}

func (s *parquetSource) names(ctx context.Context) ([]string, error) {
	s.stored = map[*file][]types.Field{}
	for _, f := range s.files {
		err := s.with(f, func(file *parquet.File) error {
			fields := file.Fields()
			own := types.Names(fields)
			if s.columns == nil {
				s.columns = own
			}
			for _, name := range s.columns {
				at := find(own, name)
				if at < 0 || len(own) != len(s.columns) {
					return f.explain(fault.Invalidf("its columns %.300q are not those of the first file, %.300q", own, s.columns))
				}
				s.stored[f] = append(s.stored[f], fields[at])
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	return s.columns, nil
}

func (s *parquetSource) settle(wanted []*types.Type) ([]*types.Type, error) {
	read := make([]*types.Type, len(s.columns))
	for i, name := range s.columns {
		read[i] = s.stored[s.files[0]][i].Type
		for _, f := range s.files {
			t := s.stored[f][i].Type
			if to := wanted[i]; to != nil && !sameKeys(t, to) {
				return nil, f.explain(fault.Invalidf("column %q is %s, whose fields are not those of %s", name, t.Name(), to.Name()))
			}
			if wanted[i] != nil || t.Equal(read[i]) {
				continue
			}
			common, ok := cast.Common(read[i], t)
			if !ok && !t.IsNested() && !read[i].IsNested() && !t.IsBinary() && !read[i].IsBinary() {
				common, ok = types.StringType, true
			}
			if !ok || !sameKeys(t, read[i]) {
				return nil, f.explain(fault.Invalidf("column %q is %s, but %s in an earlier file; choose with --type", name, t.Name(), read[i].Name()))
			}
			read[i] = common
		}
	}
	return read, nil
}

// sameKeys reports whether the ROWs within two types have the same names in the same order, since a cast goes by position.
func sameKeys(a, b *types.Type) bool {
	for i := range min(len(a.Fields), len(b.Fields)) {
		if a.Kind == types.Row && find([]string{a.Fields[i].Name}, b.Fields[i].Name) < 0 || !sameKeys(a.Fields[i].Type, b.Fields[i].Type) {
			return false
		}
	}
	return true
}

func (s *parquetSource) read(ctx context.Context, p *plan, sink vector.Sink) error {
	for _, f := range s.files {
		if err := s.with(f, func(file *parquet.File) error { return s.readFile(ctx, f, file, p, sink) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *parquetSource) readFile(ctx context.Context, f *file, file *parquet.File, p *plan, sink vector.Sink) error {
	var columns []datafile.Column
	rowSize := int64(1)
	for _, field := range p.reads() {
		column, err := file.Column(s.stored[f][field.ID])
		if err != nil {
			return f.explain(err)
		}
		defer column.Close()
		columns, rowSize = append(columns, column), rowSize+column.RowSize()
	}
	c, b := p.newConverter(f), &vector.Batch{Columns: make([]*vector.Vector, len(columns))}
	for from := int64(0); from < file.Rows() && ctx.Err() == nil; from += int64(b.Len) {
		b.Len = int(min(file.Rows()-from, vector.BatchRows, max(1, batchBytes/rowSize)))
		for i, column := range columns {
			var err error
			if b.Columns[i], err = column.Read(from, b.Len, nil); err != nil {
				return f.explain(err)
			}
		}
		converted, row, err := c.convert(b)
		if err != nil {
			return f.explain(fmt.Errorf("row %d: %w", from+int64(row)+1, err))
		}
		if err := sink(converted); err != nil {
			return err
		}
	}
	return ctx.Err()
}
