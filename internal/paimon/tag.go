package paimon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// Tag is a named copy of a snapshot, which keeps its files after it expires.
type Tag struct {
	Name string `json:"-"`
	Snapshot
	Created  []int       `json:"tagCreateTime,omitempty"`   // year to nanosecond, on the writer's wall clock; may stop early
	Retained json.Number `json:"tagTimeRetained,omitempty"` // seconds
}

// Tags returns the branch's tags by name.
func (t *Table) Tags(ctx context.Context) ([]*Tag, error) {
	return readNamed(ctx, t, t.branchDir(), "tag", func(name, _ string) (*Tag, error) { return t.readTag(ctx, name) })
}

// readTag fails with fs.ErrNotExist if there is no such tag.
func (t *Table) readTag(ctx context.Context, name string) (*Tag, error) {
	base := "tag-" + name
	if checkFileName(base) != nil || len(base) > MaxNameLength {
		return nil, fs.ErrNotExist
	}
	tag, file := &Tag{Name: name}, t.tagPath(name)
	if err := t.readJSON(ctx, file, tag); err != nil {
		return nil, err
	}
	if err := tag.check(); err != nil {
		return nil, damaged(file, err)
	}
	return tag, nil
}

func (t *Table) readJSON(ctx context.Context, file string, into any) error {
	data, err := t.readReferenced(ctx, file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return damaged(file, err)
	}
	return nil
}

// listNamed returns the sorted names of all dir/<kind>/<kind>-<name>.
func (t *Table) listNamed(ctx context.Context, dir, kind string) ([]string, error) {
	entries, err := t.FS.List(ctx, path.Join(dir, kind))
	var names []string
	for _, e := range entries {
		if name, found := strings.CutPrefix(e.Name, kind+"-"); found {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

// readNamed reads all that listNamed finds.
func readNamed[T any](ctx context.Context, t *Table, dir, kind string, read func(name, file string) (T, error)) ([]T, error) {
	names, err := t.listNamed(ctx, dir, kind)
	if err != nil {
		return nil, t.wrap(err)
	}
	items, err := readListed(names, func(name string) (T, error) { return read(name, path.Join(dir, kind, kind+"-"+name)) })
	return items, t.wrap(err)
}

// readListed leaves out what was deleted after it was listed.
func readListed[K, T any](keys []K, read func(K) (T, error)) ([]T, error) {
	var items []T
	for _, key := range keys {
		switch item, err := read(key); {
		case err == nil:
			items = append(items, item)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return items, nil
}

// notFound reports a missing tag or branch, with the nearest name or else a few.
func (t *Table) notFound(kind, name string, names []string) error {
	const mostListed = 5
	hint := fault.Suggest(name, names)
	switch {
	case hint != "":
	case len(names) == 0:
		hint = "; it has none"
	case len(names) > mostListed:
		hint = fmt.Sprintf("; it has %d, from %q to %q", len(names), slices.Min(names), slices.Max(names))
	default:
		hint = `; it has "` + strings.Join(names, `", "`) + `"`
	}
	return fault.New(fault.NotFound, "table %s: %s %q not found%s", t, kind, name, hint)
}
