package scan

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/avro"
	"github.com/flightd/flightd/internal/datafile/orc"
	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/datafile/readahead"
	"github.com/flightd/flightd/internal/datafile/sharedmap"
	"github.com/flightd/flightd/internal/evolve"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// file is a data file during one read of a plan. It is open only while it is in
// use, and only if the cache does not have what is asked of it.
type file struct {
	*entry
	ctx    context.Context
	table  *paimon.Table
	pool   *readahead.Pool // nil if the file is local
	reader func() (datafile.Reader, error)
	found  atomic.Pointer[foundKeys]

	mu     sync.Mutex
	users  int
	handle storage.File
}

func newFile(ctx context.Context, table *paimon.Table, e *entry, pool *readahead.Pool) *file {
	f := &file{entry: e, ctx: ctx, table: table, pool: pool}
	f.reader = sync.OnceValues(f.readFooter)
	return f
}

// cacheName identifies the file, which no other table or bucket shares.
func (f *file) cacheName() string {
	return f.table.Dir + "/" + hex.EncodeToString(f.Partition) + "/" + strconv.Itoa(int(f.Bucket)) + "/" + f.File.Name
}

func (f *file) readFooter() (r datafile.Reader, err error) {
	in := datafile.Input{ReaderAt: f, Size: f.File.Size, Cache: f.table.Cache, Path: f.cacheName()}
	if f.pool != nil {
		in.Want = f.want
	}
	switch format := path.Ext(f.File.Name); format {
	case ".parquet":
		r, err = parquet.Open(in)
	case ".orc":
		r, err = orc.Open(in, orc.Options{LegacyInstants: f.table.Options.LegacyORCInstants()})
	case ".avro":
		r, err = avro.Open(in)
	default:
		err = fault.Unsupportedf("the file format %q", format)
	}
	if err == nil && r.Rows() != f.File.Rows {
		err = fault.Corruptf("it holds %d rows where its manifest says %d", r.Rows(), f.File.Rows)
	}
	return r, err
}

func (f *file) use() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.users++
}

func (f *file) release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.users--; f.users == 0 && f.handle != nil {
		f.handle.Close()
		f.handle = nil
	}
}

// open is called only between use and release, as is ReadAt.
func (f *file) open() (_ storage.File, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.handle != nil:
	case f.pool != nil:
		f.handle, err = f.openRemote()
	default:
		f.handle, _, err = f.table.OpenFile(f.ctx, f.Entry)
	}
	return f.handle, err
}

func (f *file) ReadAt(dst []byte, offset int64) (int, error) {
	handle, err := f.open()
	if err != nil {
		return 0, openError{err}
	}
	return handle.ReadAt(dst, offset)
}

// openError names the table and the file already.
type openError struct{ error }

func (e openError) Unwrap() error { return e.error }

func (f *file) explain(err error) error {
	if open, ok := errors.AsType[openError](err); ok {
		return open.error
	}
	if err != nil {
		return fmt.Errorf("table %s: file %s: %w", f.table, f.File.Name, err)
	}
	return nil
}

// selectRows returns, for each row group, the rows that may match p.
func (f *file) selectRows(p *predicate.Predicate) (groups []datafile.Ranges, err error) {
	indexed, hasIndex, err := f.indexedRows(p)
	if err != nil || hasIndex && len(indexed) == 0 {
		return nil, err
	}
	f.use()
	defer f.release()
	r, err := f.reader()
	if err == nil {
		groups, err = f.selectIn(r, p.Only(f.fields))
	}
	if hasIndex {
		narrow(groups, indexed)
	}
	return groups, f.explain(err)
}

// column reads a stored column as the type that it has now.
func (f *file) column(stored types.Field, now *types.Type) (datafile.Column, error) {
	stored.Type = onlyFields(stored.Type, now)
	f.use()
	c := &fileColumn{file: f}
	r, err := f.reader()
	if err == nil {
		c.evolve, err = evolve.New(stored.Type, now)
	}
	if err == nil {
		c.Column, err = sharedmap.Column(r, stored)
	}
	if err == nil {
		return c, nil
	}
	f.release()
	if errors.Is(err, datafile.ErrNoColumn) {
		if !stored.Type.NotNull { // as in files that were migrated from Hive
			return newConstant(now, nil), nil
		}
		err = fault.Corruptf("it lacks the column %q", stored.Name)
	}
	return nil, f.explain(err)
}

// onlyFields leaves out of a stored ROW the fields that are not wanted, so that they
// are not read. One stays, to say which rows are NULL.
func onlyFields(stored, wanted *types.Type) *types.Type {
	if stored.Kind != types.Row || wanted.Kind != types.Row || stored.IsVariant() {
		return stored
	}
	var fields []types.Field
	for _, field := range stored.Fields {
		if i := indexOfID(wanted.Fields, field.ID); i >= 0 {
			field.Type = onlyFields(field.Type, wanted.Fields[i].Type)
			fields = append(fields, field)
		}
	}
	narrowed := *stored
	if narrowed.Fields = fields; fields == nil {
		narrowed.Fields = stored.Fields[:min(1, len(stored.Fields))]
	}
	return &narrowed
}

type fileColumn struct {
	datafile.Column
	file   *file
	evolve evolve.Func
}

func (c *fileColumn) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	v, err := c.Column.Read(from, n, picks)
	if err == nil && c.evolve != nil {
		v, err = c.evolve(v)
	}
	return v, c.file.explain(err)
}

func (c *fileColumn) KeepCodes() {
	if c.evolve == nil {
		datafile.KeepCodes(c.Column)
	}
}

func (c *fileColumn) Close() {
	c.Column.Close()
	c.file.release()
}
