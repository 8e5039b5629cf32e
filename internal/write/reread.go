package write

import (
	"cmp"
	"context"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/vector"
)

// copyFile writes the records of a closed file of the insert's to a new one.
func (o *output) copyFile(ctx context.Context, name string) error {
	if err := o.reread(ctx, name, func(b *vector.Batch) error { return o.write(ctx, b) }); err != nil {
		return err
	}
	return o.close()
}

// reread streams the records of a closed file of a key table's insert, with their kinds.
func (t *target) reread(ctx context.Context, name string, sink vector.Sink) error {
	f, err := t.table.FS.Open(ctx, name)
	if err != nil {
		return err
	}
	defer f.Close()
	file, err := parquet.Open(datafile.Input{ReaderAt: f, Size: f.Size(), Path: name})
	if err != nil {
		return err
	}
	var rowSize int64
	columns := make([]datafile.Column, len(t.buffered))
	for c, field := range asStored(t.buffered) {
		if columns[c], err = file.Column(field); err != nil {
			return err
		}
		defer columns[c].Close()
		rowSize += columns[c].RowSize()
	}
	rows := &vector.Batch{Columns: make([]*vector.Vector, len(columns))}
	for from := int64(0); from < file.Rows(); from += int64(rows.Len) {
		rows.Len = int(min(file.Rows()-from, int64(rowsPerPiece(rowSize))))
		for c, column := range columns {
			if rows.Columns[c], err = column.Read(from, rows.Len, nil); err != nil {
				return err
			}
		}
		if err := cmp.Or(t.followPacked(rows.Columns), t.wrapPointers(rows.Columns)); err != nil {
			return err
		}
		if err := sink(rows); err != nil {
			return err
		}
	}
	return nil
}
