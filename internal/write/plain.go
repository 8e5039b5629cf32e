package write

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/formattable"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// MaxPlainPartitions is the most partitions of a format table that one statement writes.
const MaxPlainPartitions = 1000

// PlainInsert adds a file to each partition of a format table that gets rows. No file
// appears before Commit, and each appears whole. It is safe for concurrent use.
type PlainInsert struct {
	writer       *Writer
	table        *paimon.Table
	set          *formattable.Set
	keys, stored []int // positions among the table's columns
	fields       []types.Field

	mu     sync.Mutex
	intake *intake
	memory *memory.Reservation
	files  map[string]*plainFile // by the encoded partition
	rows   int64
}

type plainFile struct {
	path    string
	file    storage.Writer
	buffer  *bufio.Writer
	write   vector.Sink
	parquet *parquet.Writer // nil for text
	picked  []int32         // of the batch at hand
}

// BeginPlain starts an insert into a format table, which must end with Abort.
func (w *Writer) BeginPlain(ctx context.Context, t *paimon.Table) (*PlainInsert, error) {
	set, err := formattable.OfTable(t)
	if err != nil {
		return nil, err
	}
	if set.Format == "orc" {
		return nil, fmt.Errorf("table %s: %w", t, fault.Unsupportedf("writing ORC files"))
	}
	in := &PlainInsert{writer: w, table: t, set: set, files: map[string]*plainFile{}, keys: make([]int, len(set.Partitions))}
	for c, field := range t.Schema.Fields {
		if _, err := t.Schema.DefaultValue(field); err != nil {
			return nil, fmt.Errorf("table %s: %w", t, err)
		} else if !field.Type.IsPlain() {
			return nil, fmt.Errorf("table %s: %w", t, fault.Unsupportedf("writing type %s (column %q)", field.Type.Name(), field.Name))
		}
		if i := set.PartitionIndex(field); i >= 0 {
			in.keys[i] = c
		} else {
			in.stored, in.fields = append(in.stored, c), append(in.fields, field)
		}
	}
	in.intake, in.memory = newIntake(newTarget(t)), w.budget.For(ctx).Reserve("writing to table "+t.String())
	return in, nil
}

func columnsAt(b *vector.Batch, positions []int) *vector.Batch {
	part := &vector.Batch{Len: b.Len}
	for _, c := range positions {
		part.Columns = append(part.Columns, b.Columns[c])
	}
	return part
}

// Write adds rows of all the table's columns, which it casts.
func (in *PlainInsert) Write(ctx context.Context, b *vector.Batch) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	rows, err := in.intake.admit(b, nil, in.rows+1)
	if err == nil {
		err = in.route(ctx, columnsAt(rows, in.keys), columnsAt(rows, in.stored))
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", in.table, err)
	}
	in.rows += int64(b.Len)
	return nil
}

func (in *PlainInsert) route(ctx context.Context, partitions, rows *vector.Batch) error {
	var keys vector.Keys
	if len(in.keys) > 0 {
		keys.Append(partitions.Columns, slices.Repeat([]vector.Order{vector.KeyOrder}, len(in.keys)))
	}
	for row := range rows.Len {
		var key []byte
		if len(in.keys) > 0 {
			key = keys.At(row)
		}
		f := in.files[string(key)]
		if f == nil {
			var err error
			if f, err = in.create(ctx, partitions.Row(row)); err != nil {
				return err
			}
			in.files[string(key)] = f
		}
		f.picked = append(f.picked, int32(row))
	}
	part, held := vector.NewBatch(in.fields), int64(0)
	for _, f := range in.files {
		if len(f.picked) > 0 {
			part.Reset()
			part.AppendRows(rows, f.picked)
			f.picked = f.picked[:0]
			if err := f.write(part); err != nil {
				return err
			}
		}
		if held += int64(f.buffer.Size()); f.parquet != nil {
			held += f.parquet.Held()
		}
	}
	return in.memory.Resize(held)
}

func (in *PlainInsert) create(ctx context.Context, partition []types.Value) (*plainFile, error) {
	if len(in.files) == MaxPlainPartitions {
		return nil, fault.New(fault.Limit, "one statement writes at most %d partitions of a format table", MaxPlainPartitions)
	}
	dir, err := in.table.PlainPartitionDir(partition)
	if err != nil {
		return nil, err
	}
	f := &plainFile{path: path.Join(in.table.Dir, dir, "data-"+uuid.NewString()+"-0."+in.set.Format)}
	if f.file, err = in.table.FS.Rewrite(ctx, f.path); err != nil {
		return nil, err
	}
	if f.buffer = bufio.NewWriterSize(f.file, 64<<10); in.set.Text != nil {
		f.write = in.set.Text.NewWriter(f.buffer).Write
	} else {
		f.parquet = parquet.NewWriter(f.buffer, in.fields)
		f.parquet.Compress(in.table.Options.Compression())
		f.write = f.parquet.Write
	}
	return f, nil
}

// Commit makes the files appear, one after another, and returns the number of rows.
// If one fails, it takes back the others.
func (in *PlainInsert) Commit(ctx context.Context) (int64, error) {
	err := in.finish()
	if err == nil {
		err = in.writer.exclusively(ctx, in.table, func() error { return in.publish(ctx) })
	}
	if err != nil {
		return 0, fmt.Errorf("table %s: %w", in.table, err)
	}
	return in.rows, nil
}

func (in *PlainInsert) finish() error {
	for _, f := range in.files {
		if f.parquet != nil {
			if _, err := f.parquet.Close(); err != nil {
				return err
			}
		}
		if err := f.buffer.Flush(); err != nil {
			return err
		}
	}
	return nil
}

func (in *PlainInsert) publish(ctx context.Context) error {
	switch now, err := in.table.NewestSchema(ctx); { // files left in a dropped table would join the next of its name
	case err != nil:
		return err
	case now.ID != in.table.Schema.ID || now.TimeMillis != in.table.Schema.TimeMillis:
		return fault.New(fault.Conflict, "it was altered or replaced during the statement; nothing was written")
	}
	for _, f := range in.files {
		if err := f.file.Close(); err != nil {
			for _, f := range in.files {
				err = errors.Join(err, in.table.FS.Remove(context.WithoutCancel(ctx), f.path))
			}
			return err
		}
	}
	return nil
}

// Abort discards the files that have not appeared, and frees the memory.
func (in *PlainInsert) Abort() {
	for _, f := range in.files {
		f.file.Abort()
	}
	in.memory.Release()
}
