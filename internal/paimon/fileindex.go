package paimon

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// ReadsFileIndexes reports whether scans may prune by file indexes.
func (o Options) ReadsFileIndexes() bool { return o.isTrue("file-index.read.enabled") }

// IndexedColumns names the columns that get a file index of one of the types.
func (o Options) IndexedColumns(indexTypes ...string) (names []string) {
	for _, indexType := range indexTypes {
		names = append(names, splitList(o["file-index."+indexType+".columns"])...)
	}
	return names
}

// IndexSidecar names the file beside a data file that holds its indexes, if it has one.
func (f *DataFile) IndexSidecar() string {
	if i := slices.IndexFunc(f.ExtraFiles, func(name string) bool { return strings.HasSuffix(name, ".index") }); i >= 0 {
		return f.ExtraFiles[i]
	}
	return ""
}

// ReadSidecar returns the contents of one of a data file's extra files.
func (t *Table) ReadSidecar(ctx context.Context, e *Entry, name string) ([]byte, error) {
	f, err := t.openSidecar(ctx, *e, name)
	if err != nil {
		return nil, t.wrap(err)
	}
	defer f.Close()
	if f.Size() > storage.MaxReadFileSize {
		return nil, t.wrap(fault.New(fault.Limit, "file %s has more than %d bytes", name, storage.MaxReadFileSize))
	}
	data := make([]byte, f.Size())
	if n, err := f.ReadAt(data, 0); n < len(data) {
		return nil, t.wrap(fmt.Errorf("reading %s: %w", name, err))
	}
	return data, nil
}

func (t *Table) openSidecar(ctx context.Context, e Entry, name string) (f storage.File, err error) {
	if err := checkFileName(name); err != nil {
		return nil, err
	}
	if uri := e.File.ExternalPath; uri != "" {
		e.File.ExternalPath = uri[:strings.LastIndexByte(uri, '/')+1] + name
	}
	e.File.Name = name
	f, _, err = t.openAnySize(ctx, &e)
	return f, err
}
