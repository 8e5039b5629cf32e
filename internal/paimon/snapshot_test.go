package paimon

import (
	"errors"
	"io/fs"
	"math"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/storagetest"
)

func snapshotWithID(id int64) *Snapshot {
	return &Snapshot{
		ID: id, BaseManifestList: "base", DeltaManifestList: "delta", CommitKind: CommitAppend,
		CommitIdentifier: math.MaxInt64, NextRowID: new(int64(0)),
	}
}

func TestLatestSnapshotDistrustsTheHint(t *testing.T) {
	table, ctx := createTable(t, "a INT", ""), t.Context()
	if s, err := table.LatestSnapshot(ctx); s != nil || err != nil {
		t.Fatalf("empty table: %v, %v", s, err)
	}
	var want *Snapshot
	for id := int64(8); id <= 11; id++ {
		want = snapshotWithID(id)
		check(t, table.PublishSnapshot(ctx, want))
	}
	hint, err := storage.ReadFile(ctx, table.FS, "d.db/t/snapshot/LATEST")
	check(t, err)
	equal(t, "hint", string(hint), "11")
	check(t, table.FS.Replace(ctx, "d.db/t/snapshot/snapshot-12.tmp", nil))
	for _, hint := range []string{"11", "", "junk", "9", "7", "3", "12", "-1", "9223372036854775807"} {
		check(t, table.FS.Replace(ctx, "d.db/t/snapshot/LATEST", []byte(hint)))
		got, err := table.LatestSnapshot(ctx)
		check(t, err)
		equal(t, "with hint "+hint, got, want)
	}
	_, err = table.Snapshot(ctx, 2)
	wantError(t, err, fault.NotFound, "snapshot 2 not found; it has snapshots 8 to 11")
	if err := table.PublishSnapshot(ctx, snapshotWithID(11)); !errors.Is(err, fs.ErrExist) {
		t.Errorf("second publish: %v", err)
	}
}

func TestDamagedSnapshotIsNotSkipped(t *testing.T) {
	table, ctx := createTable(t, "a INT", ""), t.Context()
	check(t, table.PublishSnapshot(ctx, snapshotWithID(1)))
	for _, text := range []string{"", `{"id": 2}`, `{"id": 3, "baseManifestList": "b", "deltaManifestList": "d"}`} {
		check(t, table.FS.Replace(ctx, "d.db/t/snapshot/snapshot-2", []byte(text)))
		_, err := table.LatestSnapshot(ctx)
		wantError(t, err, fault.Corrupt, "snapshot-2 is damaged")
	}
}

func TestCommitStandsWithoutItsHint(t *testing.T) {
	table, ctx := createTable(t, "a INT", ""), t.Context()
	check(t, table.PublishSnapshot(ctx, snapshotWithID(1)))
	faulty := storagetest.Wrap(table.FS)
	table.FS = faulty
	faulty.FailAt(3) // Publish, Published, Replace
	check(t, table.PublishSnapshot(ctx, snapshotWithID(2)))
	for n := 1; n <= 7; n++ {
		faulty.FailAt(n)
		if s, err := table.LatestSnapshot(ctx); !errors.Is(err, storagetest.ErrInjected) && (err != nil || s.ID != 2) {
			t.Errorf("failing operation %d: %+v, %v", n, s, err)
		}
	}
}
