package write

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage/storagetest"
)

func insertOneByOne(f *fixture, w *Writer, rows []row) {
	f.t.Helper()
	for _, row := range rows {
		if err := f.tryInsert(w, f.table, f.batch(row)); err != nil {
			f.t.Fatal(err)
		}
	}
}

func TestUpkeepRunsOnlyWhereItIsAskedFor(t *testing.T) {
	const commits = 20
	retain := []string{"snapshot.num-retained.min", "2", "snapshot.num-retained.max", "2"}
	for name, c := range map[string]struct {
		def      paimon.Definition
		isTended bool
	}{
		"key":        {untendedKeys(append(retain, paimon.UpkeepOption, "true")...), true},
		"append":     {untended(nil, append(retain, paimon.UpkeepOption, "true")...), true},
		"not asked":  {untendedKeys(retain...), false},
		"write-only": {untendedKeys(append(retain, paimon.UpkeepOption, "true", "write-only", "true")...), false},
	} {
		f, w, rows := newFixture(t, c.def), roomy(), numberedRows(0, commits, nil)
		insertOneByOne(f, w, rows)
		w.Settle(t.Context())
		w.Close()
		f.expect(rows...)
		files, snapshots := len(f.entries()), len(f.files("/snapshot-"))
		if c.isTended && (files > 6 || snapshots > 3) || !c.isTended && (files != commits || snapshots != commits) {
			t.Errorf("%s: %d files and %d snapshots stay", name, files, snapshots)
		}
	}
}

func TestBackPressureBoundsTheRuns(t *testing.T) {
	f, w := newFixture(t, untendedKeys(paimon.UpkeepOption, "true")), roomy()
	defer w.Close()
	for range cap(w.upkeep.slots) { // other tables keep the background busy
		w.upkeep.slots <- struct{}{}
	}
	rows := numberedRows(0, 30, nil)
	for i := range rows {
		insertOneByOne(f, w, rows[i:i+1])
		if runs := len(sortedRuns(f.entries())); runs > 9 {
			t.Fatalf("%d runs after %d commits", runs, i+1)
		}
	}
	f.expect(rows...)
}

func isDataRead(op storagetest.Op) bool {
	return op.Name == "Open" && strings.Contains(op.Path, "/data-")
}

func TestInsertsGoOnWhileCompactionFails(t *testing.T) {
	f, w := newFixture(t, untendedKeys(paimon.UpkeepOption, "true")), roomy()
	defer w.Close()
	var attempts atomic.Int32
	f.faults.Intercept(func(_ int, op storagetest.Op) error {
		if isDataRead(op) {
			attempts.Add(1)
			return storagetest.ErrInjected
		}
		return nil
	})
	rows := numberedRows(0, 40, nil)
	insertOneByOne(f, w, rows)
	w.Settle(t.Context())
	f.expect(rows...)
	if n := attempts.Load(); n == 0 || n > 10 {
		t.Errorf("compaction was tried %d times, want a few", n)
	}
}

func TestCloseStopsACompactionAndLeavesNoFile(t *testing.T) {
	f, w := newFixture(t, untendedKeys(paimon.UpkeepOption, "true")), roomy()
	started := make(chan struct{})
	start := sync.OnceFunc(func() { close(started) })
	f.faults.Intercept(func(_ int, op storagetest.Op) error {
		if isDataRead(op) {
			start()
			<-w.upkeep.ctx.Done()
		}
		return nil
	})
	insertOneByOne(f, w, numberedRows(0, 5, nil))
	<-started
	w.Close()
	if f.expectNoOrphans(); f.snapshot().ID != 5 {
		t.Errorf("the newest snapshot is %d", f.snapshot().ID)
	}
}

func TestRowsThatStayHiddenAreReportedAndShowLater(t *testing.T) {
	f, w := newFixture(t, untendedKeys("deletion-vectors.enabled", "true")), roomy()
	f.insert(w, numberedRows(0, 3, int64(1))...)
	f.faults.Intercept(func(_ int, op storagetest.Op) error {
		if isDataRead(op) {
			return storagetest.ErrInjected
		}
		return nil
	})
	err := f.tryInsert(w, f.table, f.batch(numberedRows(0, 3, int64(2))...))
	if err == nil || !strings.Contains(err.Error(), "do not write them again") {
		t.Errorf("got %v", err)
	}
	f.expect(numberedRows(0, 3, int64(1))...)
	other := row{"q", int64(0), int64(0)}
	f.insert(w, other)
	f.expect(append(numberedRows(0, 3, int64(2)), other)...)
}
