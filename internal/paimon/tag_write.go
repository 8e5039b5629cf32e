package paimon

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/flightd/flightd/internal/fault"
)

// checkRefName refuses a name that a tag's file or a branch's directory cannot have.
func checkRefName(kind, name string) error {
	switch longest := MaxNameLength - len(kind+"-"); {
	case IsBlank(name):
		return fault.Invalidf("a %s name cannot be blank", kind)
	case len(name) > longest:
		return fault.Invalidf("a %s name may have at most %d bytes, not %d", kind, longest, len(name))
	case strings.ContainsAny(name, `/\`) || strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name):
		return fault.Invalidf(`%s name %q must be UTF-8 without /, \ or control characters`, kind, name)
	}
	return nil
}

func (t *Table) tagPath(name string) string { return path.Join(t.branchDir(), "tag", "tag-"+name) }

// Tag returns a tag, or fails with fault.NotFound.
func (t *Table) Tag(ctx context.Context, name string) (*Tag, error) {
	tag, err := t.readTag(ctx, name)
	if !errors.Is(err, fs.ErrNotExist) {
		return tag, t.wrap(err)
	}
	names, _ := t.listNamed(ctx, t.branchDir(), "tag")
	return nil, t.notFound("tag", name, names)
}

// CreateTag tags a snapshot, for a time unless retained is 0. It fails with fault.Exists
// unless it is to replace a tag of that name.
func (t *Table) CreateTag(ctx context.Context, name string, s *Snapshot, retained time.Duration, replace bool) error {
	if err := checkRefName("tag", name); err != nil {
		return t.wrap(err)
	}
	if err := t.checkWhole(ctx, s); err != nil {
		return err
	}
	if retained == 0 {
		retained, _ = ParseDuration(t.Options["tag.default-time-retained"])
	}
	if t.Keeper != nil {
		return t.createKeptTag(ctx, name, s, retained, replace)
	}
	tag := &Tag{Name: name, Snapshot: *s}
	if now := time.Now(); retained > 0 {
		tag.Created = []int{now.Year(), int(now.Month()), now.Day(), now.Hour(), now.Minute(), now.Second(), now.Nanosecond()}
		tag.Retained = json.Number(strconv.FormatFloat(retained.Seconds(), 'f', 9, 64))
	}
	return t.writeTag(ctx, tag, replace)
}

func (t *Table) writeTag(ctx context.Context, tag *Tag, replace bool) error {
	data, err := json.MarshalIndent(tag, "", "  ")
	if err != nil {
		return t.wrap(err)
	}
	if replace {
		return t.wrap(t.FS.Overwrite(ctx, t.tagPath(tag.Name), data))
	}
	if err = t.FS.Publish(ctx, t.tagPath(tag.Name), data); errors.Is(err, fs.ErrExist) {
		err = fault.New(fault.Exists, "tag %q already exists", tag.Name)
	}
	return t.wrap(err)
}

// RenameTag gives a tag another name. A crash may leave it with both.
func (t *Table) RenameTag(ctx context.Context, from, to string) error {
	if t.Keeper != nil {
		return t.errNotKept("renaming a tag")
	}
	if err := checkRefName("tag", to); err != nil {
		return t.wrap(err)
	}
	tag, err := t.Tag(ctx, from)
	if err != nil {
		return err
	}
	renamed := *tag
	renamed.Name = to
	if err := t.writeTag(ctx, &renamed, false); err != nil {
		return err
	}
	return t.RemoveTag(ctx, tag)
}

// RemoveTag deletes a tag's own file, durably.
func (t *Table) RemoveTag(ctx context.Context, tag *Tag) error {
	if t.Keeper != nil {
		return t.wrap(t.Keeper.DeleteTag(ctx, t, tag.Name))
	}
	if err := t.FS.Retract(ctx, t.tagPath(tag.Name)); !errors.Is(err, fs.ErrNotExist) {
		return t.wrap(err)
	}
	return nil
}

func (t *Table) removeTagsFrom(ctx context.Context, tags []*Tag, id int64) error {
	for _, tag := range tags {
		if tag.ID < id {
			continue
		}
		if err := t.RemoveTag(ctx, tag); err != nil {
			return err
		}
	}
	return nil
}

// Lapsed reports whether a tag was to be kept for a time that has passed.
func (tag *Tag) Lapsed(now time.Time) bool {
	seconds, err := tag.Retained.Float64()
	created, known := tag.CreatedAt()
	return err == nil && known && now.Sub(created).Seconds() > seconds
}

// CreatedAt returns when the tag was made, if that is recorded.
func (tag *Tag) CreatedAt() (_ time.Time, known bool) {
	var c [7]int
	copy(c[:], tag.Created)
	return time.Date(c[0], time.Month(c[1]), c[2], c[3], c[4], c[5], c[6], time.Local), len(tag.Created) >= 3
}
