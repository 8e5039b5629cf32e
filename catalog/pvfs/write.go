package pvfs

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// WriteBytes is the memory that a write takes, besides what its storage holds back.
const WriteBytes = 256 << 10

// metadataDirs are where Paimon looks for what a table is and holds.
var metadataDirs = []string{"schema", "snapshot", "manifest", "branch", "tag"}

// toChange finds a path that the user may write or delete.
func (t Tree) toChange(ctx context.Context, p Path) (Place, error) {
	if t.Refusal != nil {
		return Place{}, t.Refusal
	}
	if p.File == "" {
		return Place{}, fault.Invalidf("%s is not a path within a table; SQL creates and drops databases and tables", p)
	}
	c, err := t.Catalog.In(p.Catalog)
	if err != nil {
		return Place{}, err
	}
	place, err := resolve(ctx, p, c.TableToChange)
	switch {
	case err != nil:
		return Place{}, err
	case !place.Table.Schema.Options.HoldsPlainFiles():
		return Place{}, fault.New(fault.Denied, "%s: only the files of an object table or a format table can be written or deleted", p)
	case place.Table.Root() == place.Table.Dir && looksLikePaimons(p.File):
		return Place{}, fault.New(fault.Denied, "%s: this table lies where a Paimon table could, so .blob files and the directories %s are reserved",
			p, strings.Join(metadataDirs, ", "))
	}
	return place, nil
}

// looksLikePaimons ignores case, as some file systems do.
func looksLikePaimons(file string) bool {
	first, _, _ := strings.Cut(file, "/")
	return strings.EqualFold(path.Ext(file), ".blob") ||
		slices.ContainsFunc(metadataDirs, func(dir string) bool { return strings.EqualFold(dir, first) })
}

// Write stores all that content gives as a file, over any old one, or else changes nothing.
func (t Tree) Write(ctx context.Context, p Path, content io.Reader) (Entry, error) {
	place, err := t.toChange(ctx, p)
	if err != nil {
		return Entry{}, err
	}
	w, err := place.Table.FS.Rewrite(ctx, place.Real())
	if err != nil {
		return Entry{}, place.Explain(err)
	}
	defer w.Abort()
	written := Entry{Name: p.Base(), Path: p.String()}
	for chunk, more := make([]byte, WriteBytes), true; more; {
		n, err := content.Read(chunk)
		if more = !errors.Is(err, io.EOF); more && err != nil {
			return Entry{}, err
		}
		if err := ctx.Err(); err != nil {
			return Entry{}, err
		}
		if _, err := w.Write(chunk[:n]); err != nil {
			return Entry{}, place.Explain(err)
		}
		written.Size += int64(n)
	}
	return written, place.Explain(w.Close())
}

// Remove deletes a file or, if recursive is set, a directory and all in it.
func (t Tree) Remove(ctx context.Context, p Path, recursive bool) error {
	place, err := t.toChange(ctx, p)
	if err != nil {
		return err
	}
	switch l, err := place.list(ctx); {
	case err != nil:
		return err
	case !l.IsDir:
		return place.Explain(place.Table.FS.Retract(ctx, place.Real()))
	case !recursive:
		return fault.Invalidf("%s is a directory; delete it recursively", p)
	}
	return place.Explain(place.Table.FS.RemoveDir(ctx, place.Real()))
}
