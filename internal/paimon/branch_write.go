package paimon

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// At returns t on another branch, which need not exist, with t's schema.
func (t *Table) At(branch string) *Table {
	other := *t
	other.Branch = branch
	return &other
}

// scratch returns a table in a directory that no engine reads.
func (t *Table) scratch() *Table {
	hidden := t.At("")
	hidden.Dir = path.Join(t.Dir, "branch", "."+rand.Text()+".tmp")
	return hidden
}

func (t *Table) removeDir(ctx context.Context) {
	if err := t.FS.RemoveDir(ctx, t.Dir); err != nil {
		slog.Warn("a directory that nothing reads stays behind", "path", t.Dir, "error", err)
	}
}

// CreateBranch makes a branch that starts at one of t's tags or, if tagName is empty, has
// t's schemas and no rows. It appears whole or not at all.
func (t *Table) CreateBranch(ctx context.Context, name, tagName string) error {
	if err := checkRefName("branch", name); err != nil {
		return t.wrap(err)
	}
	if name == mainBranch || strings.Trim(name, "0123456789") == "" || strings.Contains(name, "$") {
		return t.wrap(fault.Invalidf("a branch cannot be named main, by a number or with a $ (%q)", name))
	}
	if t.Keeper != nil {
		return t.wrap(t.Keeper.CreateBranch(ctx, t, name, tagName))
	}
	draft := t.scratch()
	defer draft.removeDir(ctx)
	lastSchema := int64(math.MaxInt64)
	if tagName != "" {
		tag, err := t.Tag(ctx, tagName)
		if err == nil {
			err = errors.Join(draft.writeTag(ctx, tag, false), t.wrap(draft.rewind(ctx, &tag.Snapshot)))
		}
		if err != nil {
			return err
		}
		lastSchema = tag.SchemaID
	}
	err := t.copyNumbered(ctx, draft, "schema", 0, lastSchema)
	if err == nil {
		err = t.At(name).placeBranch(ctx, draft)
	}
	if errors.Is(err, fs.ErrExist) {
		err = fault.New(fault.Exists, "branch %q already exists", name)
	}
	return t.wrap(err)
}

// copyNumbered publishes in another branch t's schemas or snapshots in a range of ids, oldest
// first. It fails with fault.Conflict if the other has another file in the place of one.
func (t *Table) copyNumbered(ctx context.Context, to *Table, kind string, first, last int64) error {
	ids, err := t.listNumbered(ctx, kind)
	for _, id := range ids {
		if id < first || id > last {
			continue
		}
		data, err := t.readReferenced(ctx, t.numberedPath(kind, id))
		if err != nil {
			return err
		}
		if err = t.FS.Publish(ctx, to.numberedPath(kind, id), data); errors.Is(err, fs.ErrExist) {
			var found []byte
			if found, err = storage.ReadFile(ctx, t.FS, to.numberedPath(kind, id)); err == nil && !bytes.Equal(found, data) {
				err = fault.New(fault.Conflict, "branches %s and %s differ in %s %d", t.BranchName(), to.BranchName(), kind, id)
			}
		}
		if err != nil {
			return err
		}
	}
	return err
}

// CheckBranchDeletable makes sure that a branch exists, and that no option needs it.
func (t *Table) CheckBranchDeletable(ctx context.Context, name string) error {
	names, err := t.branchNames(ctx)
	if err != nil {
		return t.wrap(err)
	}
	if !slices.Contains(names, name) {
		return t.notFound("branch", name, names)
	}
	main, err := t.At("").NewestSchema(ctx)
	if err != nil {
		return err
	}
	for _, key := range append([]string{BranchOption}, companionOptions...) {
		if main.Options[key] == name {
			return t.wrap(fault.Invalidf("branch %q cannot be deleted while option %q names it", name, key))
		}
	}
	return nil
}

// DeleteBranch deletes t's branch at once. Files that only it used become orphans.
func (t *Table) DeleteBranch(ctx context.Context) error {
	if t.Branch == "" {
		return t.wrap(fault.Invalidf("its main branch cannot be deleted"))
	}
	if t.Keeper != nil {
		return t.wrap(t.Keeper.DeleteBranch(ctx, t))
	}
	if storage.IsObjectStore(t.FS) {
		return t.changeBranch(ctx, t.Erase)
	}
	trash := t.scratch()
	defer trash.removeDir(ctx)
	return t.wrap(t.FS.MoveDir(ctx, t.branchDir(), trash.Dir))
}

// FastForward replaces t's snapshots, tags and schemas, from the first snapshot of another
// branch on, with that branch's. It goes back to that snapshot and then forwards, so each
// step is a state that one of the two has had, and it can be repeated after a crash.
func (t *Table) FastForward(ctx context.Context, from *Table) error {
	if from.Branch == "" || from.Branch == t.Branch {
		return t.wrap(fault.Invalidf("it cannot be fast-forwarded to main or to itself"))
	}
	first, err := from.firstSnapshot(ctx)
	if err != nil {
		return err
	}
	ours, ourErr := t.Tags(ctx)
	theirs, theirErr := from.Tags(ctx)
	if err := errors.Join(ourErr, theirErr); err != nil {
		return err
	}
	for _, tag := range ours {
		if tag.ID < first.ID && tag.SchemaID > first.SchemaID {
			return t.wrap(fault.Invalidf("tag %q needs schema %d, which the branch would replace", tag.Name, tag.SchemaID))
		}
	}
	if t.Keeper != nil {
		return t.wrap(t.Keeper.FastForward(ctx, t, from.Branch))
	}
	// Files name their schemas by id, so these must be the same on both sides.
	if err := from.copyNumbered(ctx, t, "schema", 0, first.SchemaID); err != nil {
		return t.wrap(err)
	}
	if err := t.removeTagsFrom(ctx, ours, first.ID); err != nil {
		return err
	}
	if err := t.replaceHistory(ctx, from, first); err != nil {
		return t.wrap(err)
	}
	for _, tag := range theirs {
		if err := t.writeTag(ctx, tag, true); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) firstSnapshot(ctx context.Context) (*Snapshot, error) {
	id, err := t.EarliestID(ctx)
	if err != nil {
		return nil, err
	}
	if id == 0 {
		return nil, t.wrap(fault.Invalidf("it has no snapshot to fast-forward to"))
	}
	s, err := t.Snapshot(ctx, id)
	if err != nil {
		return nil, err
	}
	return s, t.checkWhole(ctx, s)
}

func (t *Table) replaceHistory(ctx context.Context, from *Table, first *Snapshot) error {
	if err := t.rewind(ctx, first); err != nil {
		return err
	}
	if _, err := t.retractAfter(ctx, "schema", first.SchemaID); err != nil {
		return err
	}
	for _, part := range []struct {
		kind  string
		after int64
	}{{"schema", first.SchemaID}, {"snapshot", first.ID}} {
		if err := from.copyNumbered(ctx, t, part.kind, part.after+1, math.MaxInt64); err != nil {
			return err
		}
	}
	latest, err := t.LatestSnapshot(ctx)
	if err != nil {
		return err
	}
	return t.SyncSnapshots(ctx, latest.ID)
}
