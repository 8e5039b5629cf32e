package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
)

func newCatalog(t *testing.T) (*Filesystem, *storagetest.Faulty) {
	fs := storagetest.Wrap(storagetest.Local(t, t.TempDir()))
	return NewFilesystem(fs, nil), fs
}

func definition(column string) paimon.Definition {
	return paimon.Definition{Fields: []types.Field{{Name: column, Type: types.IntType}}}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, kind fault.Kind, text string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v (kind %d), want kind %d with %q", err, fault.KindOf(err), kind, text)
	}
}

func TestNamesResolve(t *testing.T) {
	c, _ := newCatalog(t)
	ctx := t.Context()
	check(t, c.CreateDatabase(ctx, "Shop"))
	check(t, c.CreateTable(ctx, "shop", "Orders", definition("a")))
	check(t, c.CreateTable(ctx, "DEFAULT", "größe 50%", definition("a")))
	for _, name := range []string{"Shop.Orders", "shop.orders", "default.GRÖßE 50%"} {
		db, table, _ := strings.Cut(name, ".")
		got, err := c.Table(ctx, db, table)
		check(t, err)
		if !strings.EqualFold(got.String(), name) || got.Schema.Fields[0].Name != "a" {
			t.Errorf("%s is %s", name, got)
		}
	}
	_, err := c.Table(ctx, "shop", "ordrs")
	wantError(t, err, fault.NotFound, `table "Shop.ordrs" not found; did you mean "Orders"?`)
	_, err = c.Table(ctx, "shp", "orders")
	wantError(t, err, fault.NotFound, `database "shp" not found; did you mean "Shop"?`)
	_, err = c.Table(ctx, "shop", "orders$files$snapshots")
	wantError(t, err, fault.Invalid, "table$branch_name$system")
	wantError(t, c.CreateTable(ctx, "none", "t", definition("a")), fault.NotFound, `database "none"`)
	wantError(t, c.CreateTable(ctx, "shop", "ORDERS", definition("a")), fault.Exists, "Shop.Orders")
	wantError(t, c.CreateDatabase(ctx, "SHOP"), fault.Exists, "Shop")
	wantError(t, c.CreateDatabase(ctx, "default"), fault.Exists, "default")
}

func TestExactNameWins(t *testing.T) {
	names := []string{"Ab", "aB"}
	if got, err := pick("table", "aB", names); got != "aB" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_, err := pick("table", "ab", names)
	wantError(t, err, fault.Invalid, "ambiguous")
}

func TestUnsafeNamesAreRefused(t *testing.T) {
	c, fs := newCatalog(t)
	ctx := t.Context()
	for _, name := range []string{"", " ", ".", "..", "../x", "a/b", `a\b`, "$a", "a\x00", "a\n", "\xff", strings.Repeat("x", 253)} {
		_, tableErr := c.Table(ctx, "default", name)
		_, databaseErr := c.Table(ctx, name, "t")
		_, listErr := c.Tables(ctx, name)
		for _, err := range []error{
			tableErr, databaseErr, listErr, c.CreateDatabase(ctx, name),
			c.CreateTable(ctx, "default", name, definition("a")), c.CreateTable(ctx, name, "t", definition("a")),
		} {
			wantError(t, err, fault.Invalid, "name")
		}
	}
	wantError(t, c.CreateDatabase(ctx, "sys"), fault.Invalid, "reserved")
	wantError(t, c.CreateTable(ctx, "default", "a:b", definition("a")), fault.Invalid, "colon")
	if ops := fs.Ops(); len(ops) > 0 {
		t.Errorf("storage was reached: %v", ops)
	}
	longest := strings.Repeat("x", 252)
	check(t, c.CreateDatabase(ctx, longest))
	check(t, c.CreateTable(ctx, longest, longest, definition("a")))
}

func TestListingsSurviveStrays(t *testing.T) {
	c, fs := newCatalog(t)
	ctx := t.Context()
	check(t, c.CreateTable(ctx, "default", "good", definition("a")))
	for _, name := range []string{
		"default.db/damaged/schema/schema-3", "default.db/denied/schema/schema-0", "default.db/folder/x", "default.db/file",
		"file.db", "folder/x", "a.db/x",
	} {
		check(t, fs.Replace(ctx, name, []byte("junk")))
	}
	fs.Intercept(func(_ int, op storagetest.Op) error {
		if strings.Contains(op.Path, "denied") {
			return storagetest.ErrInjected
		}
		return nil
	})
	if got, err := c.Databases(ctx); !slices.Equal(got, []string{"a", "default"}) {
		t.Errorf("databases: %v, %v", got, err)
	}
	if got, err := c.Tables(ctx, "default"); !slices.Equal(got, []string{"damaged", "good"}) {
		t.Errorf("tables: %v, %v", got, err)
	}
	_, err := c.Table(ctx, "default", "damaged")
	wantError(t, err, fault.Corrupt, "schema-3")
	_, err = c.Table(ctx, "default", "file")
	wantError(t, err, fault.NotFound, "file")

	check(t, fs.Replace(ctx, "default.db/remains/snapshot/snapshot-1", nil))
	wantError(t, c.CreateTable(ctx, "default", "remains", definition("a")), fault.Exists, "snapshot files")
}

func TestRacingCreatesHaveOneWinner(t *testing.T) {
	c, fs := newCatalog(t)
	ctx := t.Context()
	errs := make([]error, 8)
	var arrived, group sync.WaitGroup
	arrived.Add(len(errs))
	fs.Intercept(func(_ int, op storagetest.Op) error {
		if op.Name == "Publish" { // all have seen that there is no table
			arrived.Done()
			arrived.Wait()
		}
		return nil
	})
	for i := range errs {
		group.Go(func() { errs[i] = c.CreateTable(ctx, "default", "t", definition(fmt.Sprint(i))) })
	}
	group.Wait()
	table, err := c.Table(ctx, "default", "t")
	check(t, err)
	for i, err := range errs {
		if table.Schema.Fields[0].Name == fmt.Sprint(i) {
			check(t, err)
		} else {
			wantError(t, err, fault.Exists, "already exists")
		}
	}
}

func TestStatementCostIsFixed(t *testing.T) {
	c, fs := newCatalog(t)
	ctx := t.Context()
	check(t, c.CreateTable(ctx, "default", "t", definition("a")))
	table, err := c.Table(ctx, "default", "t")
	check(t, err)
	check(t, table.PublishSnapshot(ctx, &paimon.Snapshot{ID: 1, BaseManifestList: "b", DeltaManifestList: "d"}))

	fs.Intercept(nil)
	table, tableErr := c.Table(ctx, "default", "t")
	_, err = table.LatestSnapshot(ctx)
	check(t, errors.Join(tableErr, err))
	var got []string
	for _, op := range fs.Ops() {
		if op.Name != "ReadAt" {
			got = append(got, op.Name+" "+strings.TrimPrefix(op.Path, "default.db/t/"))
		}
	}
	want := []string{
		"List schema", "Open schema/schema-0", "Open snapshot/LATEST", "Exists snapshot/snapshot-2", "Open snapshot/snapshot-1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("operations: %q", got)
	}
}
