package paimon

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// Finding the newest schema and snapshot takes five requests, of which an object store gets the
// first three at once. Guesses decide only what is asked for early: each is checked against the store.

// hintLife is how long what LATEST held is likelier right than not.
const hintLife = 2 * time.Second

// earlyHint is what a branch's LATEST held when the table was loaded.
type earlyHint struct {
	branch string
	id     int64
	at     time.Time
}

// loadNewest returns a copy of t with the newest schema.
func (t *Table) loadNewest(ctx context.Context) (*Table, error) {
	var schema *Schema
	var hint *earlyHint
	err := t.Together(func() (err error) {
		schema, err = t.NewestSchema(ctx)
		return err
	}, func() error {
		if t.Keeper == nil && storage.IsObjectStore(t.FS) {
			if id, ok := t.readHint(ctx); ok {
				hint = &earlyHint{t.Branch, id, time.Now()}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	loaded := t.withSchema(schema)
	loaded.hint = hint
	return loaded, nil
}

// listedSchema lists the schemas and reads the newest. From an object store it meanwhile reads
// the one that was newest last time.
func (t *Table) listedSchema(ctx context.Context) (*Schema, error) {
	var ids []int64
	var guess *Schema
	var lastTime cache.Key
	err := t.Together(func() (err error) {
		ids, err = t.schemaIDs(ctx)
		return err
	}, func() error {
		if storage.IsObjectStore(t.FS) {
			lastTime = cache.Key{Kind: "guess of the newest schema", File: t.branchDir()}
			id, _ := cache.Get[int64](t.Cache, lastTime)
			guess, _ = t.readSchema(ctx, id)
		}
		return nil
	})
	if err != nil {
		return nil, t.wrap(err)
	}
	if len(ids) == 0 {
		return nil, fault.New(fault.NotFound, "table %s not found", t)
	}
	id := slices.Max(t.upToPin(ctx, ids))
	if guess != nil && guess.ID == id {
		return guess, nil
	}
	if lastTime.Kind != "" {
		t.Cache.Put(lastTime, id, 0)
	}
	schema, err := t.readSchema(ctx, id)
	return schema, t.wrap(err)
}

// Knowing returns a table that looks for the newest snapshot no earlier than at one that the caller has seen.
func (t *Table) Knowing(s *Snapshot) *Table {
	if s == nil || t.hint == nil || t.hint.id >= s.ID {
		return t
	}
	knowing := *t
	knowing.hint = &earlyHint{t.hint.branch, s.ID, t.hint.at}
	return &knowing
}

// hintedSnapshot returns the snapshot that a hint leads to if it is the newest, and else fs.ErrNotExist.
func (t *Table) hintedSnapshot(ctx context.Context) (*Snapshot, error) {
	if h := t.hint; h != nil && h.branch == t.Branch && time.Since(h.at) < hintLife {
		if s, err := t.readIfNewest(ctx, h.id); !errors.Is(err, fs.ErrNotExist) {
			return s, err
		}
	}
	id, ok := t.readHint(ctx)
	if !ok {
		return nil, fs.ErrNotExist
	}
	return t.readIfNewest(ctx, id)
}

func (t *Table) readHint(ctx context.Context) (int64, bool) {
	data, err := storage.ReadFile(ctx, t.FS, t.hintPath())
	if err != nil {
		return 0, false
	}
	id, err := strconv.ParseInt(string(data), 10, 64)
	return id, err == nil
}

// readIfNewest reads a snapshot that has no successor. Expiry deletes the oldest first,
// so if it is still there afterwards, it was the newest.
func (t *Table) readIfNewest(ctx context.Context, id int64) (*Snapshot, error) {
	if !t.surelyLacks(ctx, t.numberedPath("snapshot", id+1)) {
		return nil, fs.ErrNotExist
	}
	return t.readSnapshot(ctx, id)
}

func (t *Table) surelyLacks(ctx context.Context, name string) bool {
	if !storage.IsObjectStore(t.FS) {
		found, err := t.FS.Exists(ctx, name)
		return err == nil && !found
	}
	f, err := t.FS.Open(ctx, name) // Exists would list, which is slower and dearer
	if err == nil {
		f.Close()
	}
	return errors.Is(err, fs.ErrNotExist)
}
