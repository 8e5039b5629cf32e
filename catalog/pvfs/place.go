package pvfs

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path"
	"regexp"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
)

// Place is a path in a table that the user may read. The path need not exist.
type Place struct {
	Path  Path
	Table *paimon.Table // whose FS has the file
}

// Resolve finds the table of a path, in the catalog that the path names.
func Resolve(ctx context.Context, c catalog.Catalog, p Path) (Place, error) {
	return resolve(ctx, p, c.Table)
}

func resolve(ctx context.Context, p Path, load func(ctx context.Context, db, name string) (*paimon.Table, error)) (Place, error) {
	switch {
	case p.Table == "":
		return Place{}, fault.Invalidf("%s is not within a table", p)
	case strings.Contains(p.Table, "$"):
		return Place{}, fault.Invalidf("%s: a branch or a system table has no directory of its own; name its table", p)
	}
	t, err := load(ctx, p.Database, p.Table)
	if err != nil {
		return Place{}, explain(p, err)
	}
	return Place{p, t}, nil
}

// Real is the path in the table's FS. Open it with OpenDirect and list it with Describe,
// which follow no link, and pass their errors through Explain.
func (p Place) Real() string { return path.Join(p.Table.Dir, p.Path.File) }

// Open opens a file to read.
func (p Place) Open(ctx context.Context) (storage.File, error) {
	f, err := p.Table.FS.OpenDirect(ctx, p.Real())
	return f, p.Explain(err)
}

// Explain words an error of storage with the virtual path in place of the real one.
func (p Place) Explain(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.NotFound, "%s not found", p.Path)
	}
	return explain(p.Path, err)
}

var realLocation = regexp.MustCompile(`\b(s3a?|oss|file):/`)

func explain(p Path, err error) error {
	switch kind := fault.KindOf(err); {
	case err == nil:
		return nil
	case kind == fault.Corrupt || kind == fault.Internal:
		return hide(p, err)
	}
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		if !realLocation.MatchString(cause.Error()) {
			return reworded{err, p.String() + ": " + cause.Error()}
		}
	}
	return hide(p, err)
}

type reworded struct {
	error
	text string
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.error }

// hide leaves to the log a failure whose text may hold any real path.
func hide(p Path, err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	slog.Error("storage failed", "path", p.String(), "error", err)
	cause := "the table is damaged or its storage cannot be used; see the log"
	if failed, ok := errors.AsType[*fs.PathError](err); ok && !strings.Contains(failed.Err.Error(), "/") {
		cause = failed.Err.Error()
	}
	return reworded{err, p.String() + ": " + cause}
}
