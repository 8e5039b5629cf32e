package pvfs

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// Tree is the files that one user sees.
type Tree struct {
	Catalog catalog.Catalog // any of the user's
	// Refusal, unless it is nil, is the error of every write.
	Refusal error
}

// Entry is a file, or a directory: a catalog, a database and a table are directories.
type Entry struct {
	Name     string    `json:"name"`
	Path     string    `json:"path"`
	IsDir    bool      `json:"directory"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified,omitzero"`
}

// Listing is an entry, and what it holds if it is a directory, in order of name.
type Listing struct {
	Entry
	Entries []Entry `json:"entries,omitzero"`
}

func entryOf(p Path, info storage.Info) Entry {
	return Entry{Name: p.Base(), Path: p.String(), IsDir: info.IsDir, Size: info.Size, Modified: info.Modified.UTC()}
}

func listingOf(p Path, infos []storage.Info) Listing {
	storage.SortByName(infos)
	l := Listing{entryOf(p, storage.Info{IsDir: true}), make([]Entry, len(infos))}
	for i, info := range infos {
		l.Entries[i] = entryOf(p.child(info.Name), info)
	}
	return l
}

// Resolve finds the table of a path.
func (t Tree) Resolve(ctx context.Context, p Path) (Place, error) {
	c, err := t.Catalog.In(p.Catalog)
	if err != nil {
		return Place{}, err
	}
	return Resolve(ctx, c, p)
}

// List describes what is at a path.
func (t Tree) List(ctx context.Context, p Path) (Listing, error) {
	if p.Table != "" {
		place, err := t.Resolve(ctx, p)
		if err != nil {
			return Listing{}, err
		}
		return place.list(ctx)
	}
	names, err := t.namesIn(ctx, p)
	infos := make([]storage.Info, len(names))
	for i, name := range names {
		infos[i] = storage.Info{Name: name, IsDir: true}
	}
	return listingOf(p, infos), err
}

// namesIn lists a level above the tables' files. A view has no files, and so no place here.
func (t Tree) namesIn(ctx context.Context, p Path) (names []string, err error) {
	if p.Catalog == "" {
		return t.Catalog.Names(), nil
	}
	c, err := t.Catalog.In(p.Catalog)
	if err != nil {
		return nil, err
	}
	if p.Database == "" {
		names, err = c.Databases(ctx)
	} else {
		names, err = c.Tables(ctx, p.Database)
	}
	return names, explain(p, err)
}

func (p Place) list(ctx context.Context) (Listing, error) {
	if p.Path.File != "" {
		switch f, err := p.openFile(ctx); {
		case err == nil:
			defer f.Close()
			return Listing{Entry: entryOf(p.Path, storage.Info{Size: f.Size(), Modified: f.Modified})}, nil
		case fault.KindOf(err) != fault.NotFound:
			return Listing{}, err
		}
	}
	infos, err := p.Table.FS.Describe(ctx, p.Real())
	if err == nil && len(infos) == 0 && p.Path.File != "" { // empty, or missing
		var beside []storage.Info
		beside, err = p.Table.FS.Describe(ctx, path.Dir(p.Real()))
		if err == nil && !slices.ContainsFunc(beside, func(i storage.Info) bool { return i.IsDir && i.Name == p.Path.Base() }) {
			err = fs.ErrNotExist
		}
	}
	return listingOf(p.Path, infos), p.Explain(err)
}

// File is an open file, whose errors name its virtual path.
type File struct {
	storage.File
	Modified time.Time
	place    Place
}

// ReadAt implements io.ReaderAt.
func (f File) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	switch {
	case errors.Is(err, io.EOF) && offset+int64(n) < f.Size():
		return n, fault.New(fault.Conflict, "%s was cut short while it was read", f.place.Path)
	case errors.Is(err, io.EOF):
		return n, io.EOF
	}
	return n, f.place.Explain(err)
}

func (p Place) openFile(ctx context.Context) (File, error) {
	f, err := p.Open(ctx)
	if err != nil {
		return File{}, err
	}
	modified, err := p.Table.FS.Modified(ctx, p.Real())
	if err != nil {
		f.Close()
		return File{}, p.Explain(err)
	}
	return File{f, modified, p}, nil
}

// ErrDirectory is in the error of asking for a file by a directory's path.
var ErrDirectory = errors.New("a directory")

func errIsDirectory(p Path) error { return fault.Invalidf("%s is %w", p, ErrDirectory) }

// Open opens a file to read.
func (t Tree) Open(ctx context.Context, p Path) (File, error) {
	if p.File == "" {
		return File{}, errIsDirectory(p)
	}
	place, err := t.Resolve(ctx, p)
	if err != nil {
		return File{}, err
	}
	f, err := place.openFile(ctx)
	if fault.KindOf(err) == fault.NotFound {
		if l, err := place.list(ctx); err == nil && l.IsDir {
			return File{}, errIsDirectory(p)
		}
	}
	return f, err
}

// ReadBytes is the memory that a Reader takes. An object store makes a request of each read.
const ReadBytes = 4 << 20

// Reader returns size bytes from offset on.
func (f File) Reader(offset, size int64) io.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(f, offset, size), int(min(size, ReadBytes)))
}

// Read returns a file's contents.
func (t Tree) Read(ctx context.Context, p Path) (io.ReadCloser, error) {
	f, err := t.Open(ctx, p)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{f.Reader(0, f.Size()), f}, nil
}
