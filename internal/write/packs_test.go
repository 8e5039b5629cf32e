package write

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

var withPacks = map[string]paimon.Definition{
	"fixed":    definition(types.BlobType, []string{"part", "id"}, "bucket", "2", "blob.target-file-size", "20 kb"),
	"dynamic":  definition(types.BlobType, []string{"part", "id"}),
	"crossing": definition(types.BlobType, []string{"id"}),
}

func packedRows(n, partitions int, version string) (rows []row) {
	for i := range n {
		rows = append(rows, row{fmt.Sprint(i % partitions), int64(i), strings.Repeat(version, i)})
	}
	rows[1][2] = nil
	return rows
}

func (f *fixture) expectSidecars() {
	f.t.Helper()
	if got, want := len(f.files(paimon.PackListSuffix)), len(f.entries()); got != want {
		f.t.Errorf("%d sidecars for %d files", got, want)
	}
}

func TestPacksOutlastAGroupsCommit(t *testing.T) {
	for _, def := range withPacks {
		f, w, rows := newFixture(t, def), roomy(), packedRows(5, 2, "x")
		for _, s := range f.gather(w, nil, rows...) {
			must(0, <-s.result)
		}
		f.expect(rows...)
		f.expectSidecars()
	}
}

func TestOvertakenFilesKeepTheirPacks(t *testing.T) {
	f, w, rows := newFixture(t, withPacks["fixed"]), cramped(), packedRows(300, 2, "late")
	insert := must(w.Begin(t.Context(), f.table))
	must(0, insert.Write(t.Context(), f.batch(rows...)))
	must(0, insert.settle(t.Context()))
	for range 2 {
		f.insert(cramped(), packedRows(300, 2, "early")...)
	}
	packs := len(f.files(paimon.PackExtension))
	must(insert.Commit(t.Context()))
	f.expect(rows...)
	f.expectSidecars()
	if got := len(f.files(paimon.PackExtension)); got != packs {
		t.Errorf("the commit made %d packs of %d", got, packs)
	}
}

func TestPayloadsAreNotBuffered(t *testing.T) {
	for name, def := range withPacks {
		f, w := newFixture(t, def), roomy()
		insert := must(w.Begin(t.Context(), f.table))
		must(0, insert.Write(t.Context(), f.batch(row{"a", int64(1), strings.Repeat("x", 8<<20)})))
		if used := w.budget.Used(); used > 1<<20 {
			t.Errorf("%s: %d bytes are held", name, used)
		}
		insert.Abort()
		if left := f.files("/data-"); left != nil {
			t.Errorf("%s: the abort left %v", name, left)
		}
	}
}

func TestMorePartitionsThanOpenPacks(t *testing.T) {
	f, rows := newFixture(t, withPacks["dynamic"]), packedRows(2*maxOpenPacks+10, maxOpenPacks+5, "x")
	insert := must(roomy().Begin(t.Context(), f.table))
	must(0, insert.Write(t.Context(), f.batch(rows...)))
	if open := insert.openPacks.Load(); open != maxOpenPacks {
		t.Errorf("%d packs are open", open)
	}
	must(insert.Commit(t.Context()))
	f.expect(rows...)
}

func TestStoredDescriptorsStayInTheTable(t *testing.T) {
	table := newFixture(t, withPacks["fixed"]).table
	for uri, want := range map[string]string{
		"s3://old/other.db/u/part=a/bucket-1/x.managed.blob": "db.db/t/part=a/bucket-1/x.managed.blob",
		"/w/db.db/t/../bucket-1/x.managed.blob":              "",
		"/w/db.db/t/part=a/../x.managed.blob":                "",
		"/w/db.db/t/part=a/bucket-1/x.parquet":               "",
		"/w/db.db/t/part=a/bucket-1/x.managed.blob/..":       "",
		"x.managed.blob": "",
	} {
		if got, err := table.PackPath(uri); got != want || want == "" && fault.KindOf(err) != fault.Corrupt {
			t.Errorf("%s: got %q, %v", uri, got, err)
		}
	}
}
