package formattable

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/orc"
	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/textfile"
	"github.com/flightd/flightd/internal/types"
)

// handle is an open file whose errors do not tell where it lies.
type handle struct {
	storage.File
	set  *Set
	path string
}

func (s *Set) open(ctx context.Context, f File) (handle, error) {
	file, err := s.table.FS.OpenDirect(ctx, path.Join(s.table.Dir, f.Path))
	if err != nil {
		return handle{}, s.explain(f.Path, err)
	}
	return handle{file, s, f.Path}, nil
}

func (h handle) ReadAt(dst []byte, offset int64) (int, error) {
	n, err := h.File.ReadAt(dst, offset)
	switch {
	case errors.Is(err, io.EOF) && offset+int64(n) < h.Size():
		err = fault.New(fault.Conflict, "it was cut short while it was being read")
	case err != nil && !errors.Is(err, io.EOF):
		err = h.set.explain(h.path, err)
	}
	return n, err
}

func (h handle) input() datafile.Input {
	return datafile.Input{ReaderAt: h, Size: h.Size(), Path: h.path}
}

// Open is an open file, with the one reader that its format has.
type Open struct {
	io.Closer
	Text     *textfile.Reader
	Columnar datafile.Reader
}

// Open opens a file to read some of the set's columns.
func (s *Set) Open(ctx context.Context, f File, columns []types.Field) (*Open, error) {
	in, err := s.open(ctx, f)
	if err != nil {
		return nil, err
	}
	o := &Open{Closer: in}
	if s.Text == nil {
		o.Columnar, err = s.openColumnar(in, columns)
	} else {
		o.Text, err = s.openText(in)
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	return o, nil
}

func (s *Set) openText(in handle) (*textfile.Reader, error) {
	text, err := textfile.Decode(in, in.Size(), in.path)
	if err != nil {
		return nil, err
	}
	return s.Text.Open(text)
}

// openColumnar makes sure that the file's columns, which are matched by name, mean what the set's do.
func (s *Set) openColumnar(in handle, columns []types.Field) (datafile.Reader, error) {
	if s.Format == "orc" {
		file, err := orc.Open(in.input(), orc.Options{LegacyInstants: s.table.Options.LegacyORCInstants()})
		if err != nil {
			return nil, err
		}
		return file, s.checkNames(file)
	}
	file, err := parquet.Open(in.input())
	if err != nil {
		return nil, err
	}
	stored := file.Fields()
	for _, field := range columns {
		switch i := slices.IndexFunc(stored, func(f types.Field) bool { return f.Name == field.Name }); {
		case i < 0 && s.root != "":
			return nil, fault.Invalidf("it lacks the column %q of the first file", field.Name)
		case i >= 0 && !readsAs(stored[i].Type, field.Type):
			return nil, fault.Invalidf("column %q is stored as %s, which cannot be read as %s", field.Name, stored[i].Type.Name(), field.Type.Name())
		}
	}
	return file, s.checkNames(file)
}

// checkNames refuses a file that would be read as nothing but NULLs.
func (s *Set) checkNames(file datafile.Reader) error {
	for _, field := range s.Fields {
		if s.PartitionIndex(field) >= 0 {
			continue
		}
		column, err := file.Column(field)
		if err == nil {
			column.Close()
		}
		if !errors.Is(err, datafile.ErrNoColumn) {
			return nil
		}
	}
	return fault.Invalidf("it has none of the columns %.300q; names must match in letter case too", types.Names(s.Fields))
}

// readsAs reports whether Parquet's reader gives stored values their meaning under another type.
func readsAs(stored, wanted *types.Type) bool {
	switch {
	case wanted.IsVariant():
		return true
	case stored.Kind == types.Row && wanted.Kind == types.Row:
		return !slices.ContainsFunc(wanted.Fields, func(w types.Field) bool {
			return slices.ContainsFunc(stored.Fields, func(f types.Field) bool { return f.Name == w.Name && !readsAs(f.Type, w.Type) })
		})
	case stored.IsNested() || wanted.IsNested():
		return stored.Layout() == wanted.Layout() &&
			slices.EqualFunc(stored.Fields, wanted.Fields, func(a, b types.Field) bool { return readsAs(a.Type, b.Type) })
	case stored.IsInteger() && wanted.IsInteger(), stored.IsFloating() && wanted.IsFloating():
		return stored.Kind <= wanted.Kind
	case stored.Kind == types.Decimal && wanted.Kind == types.Decimal:
		return stored.Scale == wanted.Scale && stored.Precision <= wanted.Precision
	}
	return stored.Kind == wanted.Kind || stored.IsTimestamp() && wanted.IsTimestamp() ||
		stored.Layout() == types.Strings && wanted.Layout() == types.Strings && stored.Kind != types.Opaque
}
