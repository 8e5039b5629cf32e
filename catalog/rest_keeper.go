package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/restclient"
)

// keeper speaks to a REST catalog about one table, and never about a later one of its name.
type keeper struct {
	store *REST
	name  rest.Identifier // in the catalog, where a draft has another than in SQL
	path  string

	mu  sync.Mutex
	ids map[string]string // by branch, as first seen
}

// describedKey leads to a description of the main branch that has just been fetched.
type describedKey struct{}

func keeperOf(t *paimon.Table) *keeper { return t.Definer.(*keeper) }

func (k *keeper) on(branch string) rest.Identifier {
	id := k.name
	if branch != "" {
		id.Object += "$" + paimon.BranchPrefix + branch
	}
	return id
}

// idOf returns a branch's id, which is the given one if there was none.
func (k *keeper) idOf(branch, seen string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ids[branch] == "" {
		k.ids[branch] = seen
	}
	return k.ids[branch]
}

// describe fails with fault.NotFound if the name has gone to another table.
func (k *keeper) describe(ctx context.Context, branch string) (*rest.Table, error) {
	if d, ok := ctx.Value(describedKey{}).(*rest.Table); ok && branch == "" {
		return d, nil
	}
	d, err := k.store.describe(ctx, k.on(branch))
	if err == nil && (d.Path != k.path || d.ID != k.idOf(branch, d.ID)) {
		err = fault.New(fault.NotFound, "it was dropped or renamed during the statement")
	}
	return d, err
}

// Schema implements paimon.Definer.
func (k *keeper) Schema(ctx context.Context, t *paimon.Table) (id int64, fileless []byte, err error) {
	d, err := k.describe(ctx, t.Branch)
	if err != nil {
		return 0, nil, err
	}
	options := paimon.Options(d.Schema.Options)
	// The catalog may add this option to those in the schema's file.
	if on, ok := options["query-auth.enabled"]; ok && !strings.EqualFold(strings.TrimSpace(on), "false") {
		return 0, nil, fault.Unsupportedf("a table whose catalog filters its rows or masks its columns ('query-auth.enabled')")
	}
	switch kind := strings.ToLower(options["type"]); {
	case options.HoldsPlainFiles():
		delete(options, "path")
		d.Schema.PartitionKeys, d.Schema.PrimaryKeys = append([]string{}, d.Schema.PartitionKeys...), []string{}
		fileless, err = json.Marshal(struct {
			rest.Schema
			Version    int   `json:"version"`
			ID         int64 `json:"id"`
			TimeMillis int64 `json:"timeMillis"`
		}{d.Schema, 3, d.SchemaID, d.CreatedAt})
	case kind != "" && kind != "table" && kind != "materialized-table":
		err = fault.Unsupportedf("a table of 'type' = '%s'", kind)
	}
	return d.SchemaID, fileless, err
}

// Latest implements paimon.Keeper.
func (k *keeper) Latest(ctx context.Context, t *paimon.Table) (*paimon.Snapshot, error) {
	var reply struct {
		Snapshot struct{ Snapshot *paimon.Snapshot }
	}
	err := k.store.client.Get(ctx, &reply, tablePath(k.on(t.Branch), "snapshot")...)
	if restclient.IsMissing(err, rest.ResourceSnapshot) {
		return nil, nil
	}
	return reply.Snapshot.Snapshot, err
}

// change makes a change that the protocol addresses by name alone, so it first makes sure
// that the name is still this table's.
func (k *keeper) change(ctx context.Context, change restclient.Change) error {
	if _, err := k.describe(ctx, ""); err != nil {
		return err
	}
	return k.store.change(ctx, change)
}

// found turns the error of a look-up into whether the thing is there.
func found(err error) (bool, error) {
	if fault.KindOf(err) == fault.NotFound {
		return false, nil
	}
	return err == nil, err
}

// gone is the opposite of found.
func gone(err error) (bool, error) {
	there, err := found(err)
	return !there && err == nil, err
}

func (k *keeper) tag(ctx context.Context, t *paimon.Table, name string) (*paimon.Snapshot, error) {
	var reply struct{ Snapshot paimon.Snapshot }
	return &reply.Snapshot, k.store.client.Get(ctx, &reply, tablePath(k.on(t.Branch), "tags", name)...)
}

// CreateTag implements paimon.Keeper.
func (k *keeper) CreateTag(ctx context.Context, t *paimon.Table, name string, s *paimon.Snapshot, retained time.Duration) error {
	body := rest.CreateTag{TagName: name, SnapshotID: &s.ID}
	if retained > 0 {
		body.TimeRetained = fmt.Sprint(retained.Milliseconds(), " ms")
	}
	return k.change(ctx, restclient.Change{Path: tablePath(k.on(t.Branch), "tags"), Body: body, Made: func() (bool, error) {
		tagged, err := k.tag(ctx, t, name)
		there, err := found(err)
		return there && tagged.Is(s), err
	}})
}

// DeleteTag implements paimon.Keeper.
func (k *keeper) DeleteTag(ctx context.Context, t *paimon.Table, name string) error {
	return k.change(ctx, restclient.Change{Method: http.MethodDelete, Path: tablePath(k.on(t.Branch), "tags", name), Made: func() (bool, error) {
		_, err := k.tag(ctx, t, name)
		return gone(err)
	}})
}

// lookUpBranch fails with fault.NotFound unless the catalog lists a branch.
func (k *keeper) lookUpBranch(ctx context.Context, name string) error {
	var reply struct{ Branches []string }
	if err := k.store.client.Get(ctx, &reply, tablePath(k.name, "branches")...); err != nil {
		return err
	}
	if slices.Contains(reply.Branches, name) {
		return nil
	}
	return fault.New(fault.NotFound, "branch %q not found", name)
}

// CreateBranch implements paimon.Keeper.
func (k *keeper) CreateBranch(ctx context.Context, t *paimon.Table, name, tag string) error {
	if there, err := found(k.lookUpBranch(ctx, name)); there {
		return fault.New(fault.Exists, "branch %q already exists", name)
	} else if err != nil {
		return err
	}
	return k.change(ctx, restclient.Change{
		Path: tablePath(k.on(t.Branch), "branches"), Body: rest.CreateBranch{Branch: name, FromTag: tag},
		Made: func() (bool, error) { return found(k.lookUpBranch(ctx, name)) },
	})
}

// DeleteBranch implements paimon.Keeper.
func (k *keeper) DeleteBranch(ctx context.Context, t *paimon.Table) error {
	return k.change(ctx, restclient.Change{
		Method: http.MethodDelete, Path: tablePath(k.name, "branches", t.Branch),
		Made: func() (bool, error) { return gone(k.lookUpBranch(ctx, t.Branch)) },
	})
}

// FastForward implements paimon.Keeper.
func (k *keeper) FastForward(ctx context.Context, t *paimon.Table, from string) error {
	target, err := k.Latest(ctx, t.At(from))
	if err != nil {
		return err
	}
	before, err := k.Latest(ctx, t)
	if err != nil {
		return err
	}
	return k.change(ctx, restclient.Change{
		Path: tablePath(k.on(t.Branch), "branches", from, "forward"), Body: struct{}{}, Made: k.moved(ctx, t, before, target),
	})
}

// Rollback implements paimon.Keeper.
func (k *keeper) Rollback(ctx context.Context, t *paimon.Table, target *paimon.Snapshot, tag string) error {
	before, err := k.Latest(ctx, t)
	if err != nil {
		return err
	}
	body := rest.Rollback{Instant: rest.Instant{Type: "snapshot", SnapshotID: target.ID}}
	if tag != "" {
		body.Instant = rest.Instant{Type: "tag", TagName: tag}
	} else if before != nil {
		body.FromSnapshot = &before.ID
	}
	return k.change(ctx, restclient.Change{Path: tablePath(k.on(t.Branch), "rollback"), Body: body, Made: k.moved(ctx, t, before, target)})
}

// moved tells whether the newest snapshot has gone from before to target. Any third one
// may have been committed since, and a second attempt would take it away.
func (k *keeper) moved(ctx context.Context, t *paimon.Table, before, target *paimon.Snapshot) func() (bool, error) {
	return func() (bool, error) {
		latest, err := k.Latest(ctx, t)
		if err == nil && !isSame(latest, target) && !isSame(latest, before) {
			err = fault.New(fault.Conflict, "another writer committed")
		}
		return err == nil && isSame(latest, target), err
	}
}

func isSame(a, b *paimon.Snapshot) bool { return a == b || a != nil && b != nil && a.Is(b) }
