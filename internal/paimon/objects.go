package paimon

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/parallel"
	"github.com/flightd/flightd/internal/storage"
)

// An object store cannot move a directory, so a table or a branch comes and goes a file at a time.
// Meanwhile its directory holds an intent, and it exists just while its first schema does: that
// is written last and deleted first. The next change settles what a crash has left. The caller of
// each method here holds a storage.Locked on the table or the branch.

const (
	intentName  = ".flightd-intent"
	firstSchema = "schema/schema-0"

	parallelRequests = 32
	parallelCopies   = 4
)

// intent is a change under way. Its paths start at the branch's directory.
type intent struct {
	// Added are the new table's files whose names are unique.
	Added []string `json:"added,omitempty"`
	// Metadata is the rest of it.
	Metadata map[string][]byte `json:"metadata,omitempty"`
	// Clears says that an old table goes. Once its first schema has, the change can only be
	// finished. Any other that stops short is undone.
	Clears bool `json:"clears,omitempty"`
}

// isMetadata reports whether a file is found by its name, which another table's may share.
func isMetadata(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains([]string{"schema", "snapshot", "tag", "branch", "consumer", "changelog", "metadata"}, top)
}

func (t *Table) inBranch(name string) string { return path.Join(t.branchDir(), name) }

// schemaIDs lists the branch's schemas, and none of one that is half made or half deleted.
func (t *Table) schemaIDs(ctx context.Context) ([]int64, error) {
	ids, err := t.listNumbered(ctx, "schema")
	if err != nil || len(ids) == 0 || slices.Contains(ids, 0) {
		return ids, err
	}
	if changing, err := t.FS.Exists(ctx, t.inBranch(intentName)); changing || err != nil {
		return nil, err
	}
	return ids, nil
}

// branchNames lists the table's branches.
func (t *Table) branchNames(ctx context.Context) (whole []string, err error) {
	names, err := t.listNamed(ctx, t.Dir, "branch")
	if err != nil || !storage.IsObjectStore(t.FS) {
		return names, err
	}
	for _, name := range names {
		if ids, err := t.At(name).schemaIDs(ctx); err != nil {
			return nil, err
		} else if len(ids) > 0 {
			whole = append(whole, name)
		}
	}
	return whole, nil
}

func (t *Table) readIntent(ctx context.Context) (*intent, error) {
	data, err := storage.ReadFile(ctx, t.FS, t.inBranch(intentName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var in intent
	err = json.Unmarshal(data, &in)
	if err == nil && slices.ContainsFunc(in.names(), func(name string) bool { return !fs.ValidPath(name) }) {
		err = errors.New("it names a file outside the table")
	}
	if err != nil {
		return nil, damaged(t.inBranch(intentName), err)
	}
	return &in, nil
}

func (in *intent) names() []string {
	return slices.AppendSeq(slices.Clone(in.Added), maps.Keys(in.Metadata))
}

func (t *Table) writeIntent(ctx context.Context, in *intent) error {
	data, err := json.Marshal(in)
	if err != nil {
		return err
	}
	return t.FS.Overwrite(ctx, t.inBranch(intentName), data)
}

// IsBeingReplaced reports whether a table that is not found is about to be, by Install or Settle.
func (t *Table) IsBeingReplaced(ctx context.Context) bool {
	in, _ := t.readIntent(ctx)
	return in != nil && in.Clears && in.Metadata != nil
}

// Settle finishes or undoes a change that was interrupted.
func (t *Table) Settle(ctx context.Context) error {
	in, err := t.readIntent(ctx)
	if in == nil {
		return t.wrap(err)
	}
	switch stands, err := t.FS.Exists(ctx, t.inBranch(firstSchema)); {
	case err != nil:
		return t.wrap(err)
	case stands: // the change was done, or had not touched the old table
		return t.wrap(t.removeFiles(ctx, intentName))
	case in.Clears:
		return t.wrap(t.finish(ctx, in))
	}
	return t.wrap(t.undo(ctx, in.names()))
}

func (t *Table) undo(ctx context.Context, added []string) error {
	if err := t.removeFiles(ctx, added...); err != nil {
		return err
	}
	return t.removeFiles(ctx, intentName)
}

// Erase deletes the table or the branch.
func (t *Table) Erase(ctx context.Context) error {
	in := &intent{Clears: true}
	if err := t.writeIntent(ctx, in); err != nil {
		return t.wrap(err)
	}
	return t.wrap(t.finish(ctx, in))
}

// Install copies a draft to t's place. It fails with fs.ErrExist if there are schemas or
// snapshots, unless they are to be replaced.
func (t *Table) Install(ctx context.Context, draft *Table, replace bool) error {
	for _, kind := range []string{"schema", "snapshot"} {
		if ids, err := t.listNumbered(ctx, kind); err != nil {
			return err
		} else if len(ids) > 0 && !replace {
			return fs.ErrExist
		}
	}
	in, err := draft.asIntent(ctx)
	if err == nil && replace { // undoing must not reach the old table's metadata
		err = t.writeIntent(ctx, &intent{Added: in.Added})
	} else if err == nil {
		err = t.writeIntent(ctx, in)
	}
	if err != nil {
		return err
	}
	err = parallel.Each(ctx, parallelCopies, in.Added, func(ctx context.Context, name string) error {
		return copyFile(ctx, t.FS, draft.inBranch(name), t.inBranch(name))
	})
	if err != nil {
		return errors.Join(err, t.undo(ctx, in.Added))
	}
	if t.Home != "" {
		if err := t.FS.MakeDir(ctx, t.Dir); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	if !replace {
		return t.reveal(ctx, in)
	}
	in.Clears = true
	if err := t.writeIntent(ctx, in); err != nil {
		return err
	}
	return t.finish(ctx, in)
}

func (t *Table) asIntent(ctx context.Context) (*intent, error) {
	names, err := t.allFiles(ctx)
	in := &intent{Metadata: map[string][]byte{}}
	for i := 0; i < len(names) && err == nil; i++ {
		if name := names[i]; isMetadata(name) {
			in.Metadata[name], err = storage.ReadFile(ctx, t.FS, t.inBranch(name))
		} else {
			in.Added = append(in.Added, name)
		}
	}
	if err == nil && in.Metadata[firstSchema] == nil {
		err = fault.Corruptf("%s is missing", t.inBranch(firstSchema))
	}
	return in, err
}

// finish takes the old table away, and reveals the new one if there is one.
func (t *Table) finish(ctx context.Context, in *intent) error {
	if err := t.removeFiles(ctx, firstSchema); err != nil {
		return err
	}
	// A writer whose snapshot the listing misses finds its schema gone, and takes it back.
	if err := t.FS.RemoveDir(ctx, t.inBranch("schema")); err != nil {
		return err
	}
	names, err := t.allFiles(ctx)
	if err != nil {
		return err
	}
	added := map[string]bool{intentName: true}
	for _, name := range in.Added {
		added[name] = true
	}
	var first, last []string // the table is away only for as long as the first take
	for _, name := range names {
		switch {
		case added[name]:
		case isMetadata(name) || in.Metadata == nil:
			first = append(first, name)
		default:
			last = append(last, name)
		}
	}
	if err := t.removeFiles(ctx, first...); err != nil {
		return err
	}
	if in.Metadata == nil {
		return t.FS.RemoveDir(ctx, t.branchDir()) // the intent, and what stands for empty directories
	}
	if err := t.reveal(ctx, in); err != nil {
		return err
	}
	if err := t.removeFiles(ctx, last...); err != nil {
		slog.Warn("files of a replaced table stay as orphans", "table", t, "error", err)
	}
	return nil
}

// reveal writes the new table's metadata.
func (t *Table) reveal(ctx context.Context, in *intent) error {
	others := slices.DeleteFunc(slices.Collect(maps.Keys(in.Metadata)), func(name string) bool { return name == firstSchema })
	err := parallel.Each(ctx, parallelRequests, others, func(ctx context.Context, name string) error {
		return t.FS.Overwrite(ctx, t.inBranch(name), in.Metadata[name])
	})
	if err == nil {
		err = t.FS.Publish(ctx, t.inBranch(firstSchema), in.Metadata[firstSchema])
	}
	if err == nil {
		_ = t.removeFiles(ctx, intentName) // else Settle will
	}
	return err
}

// allFiles lists the branch's directory to any depth.
func (t *Table) allFiles(ctx context.Context) (names []string, err error) {
	err = storage.Walk(ctx, t.FS, t.branchDir(), func(name string, info storage.Info) error {
		if !info.IsDir {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

func (t *Table) removeFiles(ctx context.Context, names ...string) error {
	return parallel.Each(ctx, parallelRequests, names, func(ctx context.Context, name string) error { return t.FS.Remove(ctx, t.inBranch(name)) })
}

func copyFile(ctx context.Context, files storage.FS, from, to string) error {
	const step = 8 << 20
	source, err := files.Open(ctx, from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := files.Create(ctx, to)
	if err != nil {
		return err
	}
	defer target.Abort()
	if _, err := bufio.NewReaderSize(io.NewSectionReader(source, 0, source.Size()), int(min(step, source.Size()))).WriteTo(target); err != nil {
		return fmt.Errorf("copying %s: %w", from, err)
	}
	return target.Close()
}

// placeBranch makes a draft t's branch, or fails with fs.ErrExist.
func (t *Table) placeBranch(ctx context.Context, draft *Table) error {
	if !storage.IsObjectStore(t.FS) {
		return t.FS.MoveDir(ctx, draft.Dir, t.branchDir())
	}
	return t.changeBranch(ctx, func(ctx context.Context) error { return t.Install(ctx, draft, false) })
}

func (t *Table) changeBranch(ctx context.Context, change func(context.Context) error) error {
	return storage.Locked(ctx, t.FS, t.Dir, []string{t.Branch}, func(ctx context.Context) error {
		if err := t.Settle(ctx); err != nil {
			return err
		}
		return change(ctx)
	})
}
