package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/s3/s3test"
	"github.com/flightd/flightd/internal/types"
)

// mortal is a server's view of a store, which ends after a number of changes to table t.
type mortal struct {
	storage.FS
	left *atomic.Int32
}

func (m mortal) change(name string, do func() error) error {
	if strings.HasPrefix(name, "default.db/t") && m.left.Add(-1) < 0 {
		return errors.New("crashed")
	}
	return do()
}

func (m mortal) Publish(ctx context.Context, name string, data []byte) error {
	return m.change(name, func() error { return m.FS.Publish(ctx, name, data) })
}

func (m mortal) Overwrite(ctx context.Context, name string, data []byte) error {
	return m.change(name, func() error { return m.FS.Overwrite(ctx, name, data) })
}

func (m mortal) Remove(ctx context.Context, name string) error {
	return m.change(name, func() error { return m.FS.Remove(ctx, name) })
}

func (m mortal) RemoveDir(ctx context.Context, name string) error {
	return m.change(name, func() error { return m.FS.RemoveDir(ctx, name) })
}

// Whichever request a change stops at, the table is whole or absent, its name can be used
// again, and a replacement never loses both tables.
func TestInterruptedChangesInAnObjectStore(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	define := func(age string) paimon.Definition {
		return paimon.Definition{Comment: age, Fields: []types.Field{{Name: "id", Type: &types.Type{Kind: types.Boolean}}}}
	}
	parts := func(age string) []string {
		return []string{"snapshot/snapshot-1", "manifest/" + age, "bucket-0/" + age}
	}
	// state returns the age of the table, once it has checked its files.
	state := func(c *catalog.Filesystem) string {
		table, err := c.Table(ctx, "default", "t")
		if fault.KindOf(err) == fault.NotFound {
			return "none"
		}
		must(err)
		age := table.Schema.Comment
		for _, name := range parts(age) {
			if data, err := storage.ReadFile(ctx, table.FS, table.Dir+"/"+name); (string(data) == age) == (age == "empty") {
				t.Fatalf("the %s table's %s holds %q: %v", age, name, data, err)
			}
		}
		return age
	}
	draft := func(c *catalog.Filesystem, age string) *paimon.Table {
		table, err := c.DraftTable(ctx, "default", "t", define(age), true)
		must(err)
		for _, name := range parts(age) {
			must(table.FS.Publish(ctx, table.Dir+"/"+name, []byte(age)))
		}
		return table
	}
	endpoint := s3test.Start(t).URL
	for change, want := range map[string][]string{
		"create":  {"new new", "none empty"},
		"drop":    {"none empty", "old old"},
		"replace": {"new new", "none new", "old old"},
	} {
		seen := map[string]bool{}
		for steps, crashed := int32(0), true; crashed; steps++ {
			files, left := s3test.Open(t, endpoint, fmt.Sprint("s3://lake/", change, steps), nil), new(atomic.Int32)
			left.Store(1000)
			dying, next := catalog.NewFilesystem(mortal{files, left}, cache.New(0)), catalog.NewFilesystem(files, cache.New(0))
			var old *paimon.Table
			var err error
			if change != "create" {
				must(dying.RenameTable(ctx, draft(dying, "old"), "default", "t"))
				schema, err := storage.ReadFile(ctx, files, "default.db/t/schema/schema-0")
				must(err)
				must(files.Publish(ctx, "default.db/t/schema/schema-1", []byte(strings.Replace(string(schema), `"id": 0`, `"id": 1`, 1))))
				old, err = dying.Locate(ctx, "default", "t")
				must(err)
			}
			switch left.Store(steps); change {
			case "create":
				err = dying.RenameTable(ctx, draft(dying, "new"), "default", "t")
			case "drop":
				err = dying.DropTable(ctx, old)
			default:
				err = dying.ReplaceTable(ctx, old, draft(dying, "new"))
			}
			if crashed = left.Load() < 0; !crashed {
				must(err)
			}
			before := state(next)
			if err := next.CreateTable(ctx, "default", "t", define("empty")); fault.KindOf(err) != fault.Exists {
				must(err)
			}
			seen[before+" "+state(next)] = true
		}
		if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
			t.Errorf("%s: the states before and after CREATE were %q, want %q", change, got, want)
		}
	}
}
