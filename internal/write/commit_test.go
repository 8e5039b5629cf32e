package write

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
)

// beforePublish runs rival just before each of the table's first n publishes.
func (f *fixture) beforePublish(n int, rival func()) {
	f.faults.Intercept(func(_ int, op storagetest.Op) error {
		if op.Name == "Publish" && n > 0 {
			n--
			rival()
		}
		return nil
	})
}

// Each operation of a statement fails in turn, also while it redoes a lost race.
func TestFailureAtEveryOperation(t *testing.T) {
	t.Parallel()
	for name, def := range definitions {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			failures := 0
			for n, reached := 1, true; reached; n++ {
				f, w := newFixture(t, def), cramped()
				rows, mine := []row{{"a", int64(1), "first"}}, []row{{"a", int64(2), "x"}, {"b", int64(3), nil}}
				f.insert(w, rows...)
				f.faults.Intercept(func(at int, op storagetest.Op) error {
					if at == n && op.Name != "Remove" { // that would only leave an orphan
						return storagetest.ErrInjected
					}
					if op.Name == "Publish" && len(rows) == 1 {
						rows = append(rows, row{"a", int64(2), "rival"})
						f.insert(roomy(), rows[1])
					}
					return nil
				})
				err := f.tryInsert(w, f.table, f.batch(mine[0]), f.batch(mine[1]))
				reached = len(f.faults.Ops()) >= n
				if err != nil {
					if failures++; !errors.Is(err, storagetest.ErrInjected) {
						t.Fatalf("operation %d: %v", n, err)
					}
					f.expect(rows...)
					f.expectNoOrphans()
					f.insert(w, mine...)
				}
				if name == "key" {
					rows = rows[:1]
				}
				f.expect(append(rows, mine...)...)
				f.expectNoOrphans()
				if got, want := len(f.files("/manifest/")), 3*int(f.snapshot().ID); got != want || w.budget.Used() != 0 {
					t.Fatalf("operation %d: %d files in manifest/, want %d; %d bytes reserved", n, got, want, w.budget.Used())
				}
			}
			if failures < 20 {
				t.Errorf("only %d operations could fail the insert", failures)
			}
		})
	}
}

func TestFilesAreDurableBeforePublishing(t *testing.T) {
	f := newFixture(t, withBlobs)
	must(0, f.tryInsert(roomy(), f.table, f.batch(row{"a", int64(1), "x"}, row{"b", int64(1), "y"})))
	open, created := 0, 0
	for _, op := range f.faults.Ops() {
		switch op.Name {
		case "Create":
			open, created = open+1, created+1
		case "Close":
			open--
		case "Publish":
			if open != 0 || created != 7 {
				t.Errorf("%d of %d files are open at the publish", open, created)
			}
		}
	}
}

func TestUnknownOutcomeDeletesNothing(t *testing.T) {
	f, value := newFixture(t, keyed), row{"a", int64(1), "x"}
	var down atomic.Bool
	f.faults.Intercept(func(_ int, op storagetest.Op) error {
		if op.Name == "Published" || down.Load() && op.Name != "Remove" {
			down.Store(true)
			return storagetest.ErrInjected
		}
		return nil
	})
	w := roomy()
	if err := f.tryInsert(w, f.table, f.batch(value)); !strings.Contains(fmt.Sprint(err), "unknown") {
		t.Errorf("got %v", err)
	}
	f.expect(value)
	f.insert(w, row{"a", int64(1), "y"})
	f.expect(row{"a", int64(1), "y"})
}

func TestCancellingLeavesAllOrNothing(t *testing.T) {
	for n, reached := 1, true; reached; n++ {
		f, value := newFixture(t, keyed), row{"a", int64(1), "x"}
		ctx, cancel := context.WithCancel(t.Context())
		f.faults.Intercept(func(at int, _ storagetest.Op) error {
			if at == n {
				cancel()
			}
			return nil
		})
		insert := must(roomy().Begin(ctx, f.table))
		must(0, insert.Write(ctx, f.batch(value)))
		if _, err := insert.Commit(ctx); err == nil {
			f.expect(value)
		} else if !errors.Is(err, context.Canceled) || len(f.files("")) != 1 {
			t.Errorf("operation %d: %v; files %v", n, err, f.files(""))
		}
		reached = ctx.Err() != nil
		cancel()
	}
}

func TestLastCommitWins(t *testing.T) {
	f, rival := newFixture(t, keyed), roomy()
	f.beforePublish(3, func() {
		for range 3 {
			f.insert(rival, row{"a", int64(1), "rival"})
		}
	})
	must(0, f.tryInsert(cramped(), f.table, f.batch(row{"a", int64(1), "earlier"}), f.batch(row{"a", int64(1), "mine"})))
	f.expect(row{"a", int64(1), "mine"})
	rewrites := slices.DeleteFunc(f.faults.Ops(), func(op storagetest.Op) bool {
		return op.Name != "Open" || !strings.Contains(op.Path, "/data-")
	})
	if len(rewrites) != 2 {
		t.Errorf("two files were rewritten %d times in all, although once gives them a lead", len(rewrites))
	}
	f.insert(rival, row{"a", int64(1), "later"})
	f.expect(row{"a", int64(1), "later"})
	f.expectNoOrphans()
}

// Two writers stand for two processes. Each statement adds a row of its own and
// overwrites a shared one, so every snapshot shows who committed it.
func TestRacingWriters(t *testing.T) {
	t.Parallel()
	const clients, statements = 4, 10
	for name, def := range definitions {
		f, writers := newFixture(t, def), []*Writer{roomy(), cramped()}
		var group sync.WaitGroup
		for client := range clients {
			group.Go(func() {
				for i := range statements {
					id := int64(1 + client*statements + i)
					b := f.batch(row{"a", id, "own"}, row{"a", int64(0), fmt.Sprint(id)})
					if err := f.tryInsert(writers[client%2], f.table, b); err != nil {
						t.Error(err)
					}
				}
			})
		}
		group.Wait()
		f.expectNoOrphans()
		var rows []row
		for id := range int64(clients * statements) {
			if rows = append(rows, row{"a", id + 1, "own"}); name != "key" {
				rows = append(rows, row{"a", int64(0), fmt.Sprint(id + 1)})
			}
		}
		if name == "key" {
			f.expectCommitterWins(clients * statements)
		} else {
			f.expect(rows...)
		}
	}
}

// expectCommitterWins allows for statements that shared a snapshot.
func (f *fixture) expectCommitterWins(statements int) {
	seen := map[types.Value]bool{}
	for id, last := int64(1), f.snapshot().ID; id <= last; id++ {
		f.plain = must(f.plain.WithOptions(f.t.Context(), nil, paimon.Options{"scan.snapshot-id": fmt.Sprint(id)}))
		b, shared := f.scan(), ""
		var added []string
		for i := range b.Len {
			if r := b.Row(i); r[1] == int64(0) {
				shared = r[2].(string)
			} else if !seen[r[1]] {
				seen[r[1]], added = true, append(added, fmt.Sprint(r[1]))
			}
		}
		if !slices.Contains(added, shared) || b.Len != len(seen)+1 {
			f.t.Errorf("snapshot %d has %d rows; statements %s made it, but %s wins", id, b.Len, added, shared)
		}
	}
	if len(seen) != statements {
		f.t.Errorf("the rows of %d statements are there, want %d", len(seen), statements)
	}
}

func TestGivingUp(t *testing.T) {
	f, w, rival := newFixture(t, appended), roomy(), roomy()
	w.patience = 0
	f.beforePublish(100, func() { f.insert(rival, row{"a", int64(1), "rival"}) })
	if err := f.tryInsert(w, f.table, f.batch(row{"a", int64(2), "mine"})); fault.KindOf(err) != fault.Conflict {
		t.Errorf("got %v", err)
	}
	f.expect(slices.Repeat([]row{{"a", int64(1), "rival"}}, minAttempts)...)
	f.expectNoOrphans()
}

func TestSchemaAndBucketChanges(t *testing.T) {
	f, w, ctx := newFixture(t, keyed), roomy(), t.Context()
	f.insert(w, row{"old", int64(1), "x"})
	schema := string(must(storage.ReadFile(ctx, f.plain.FS, "db.db/t/schema/schema-0")))
	schema = strings.Replace(strings.Replace(schema, `"id": 0`, `"id": 1`, 1), `"bucket": "2"`, `"bucket": "5"`, 1)
	must(0, f.plain.FS.Publish(ctx, "db.db/t/schema/schema-1", []byte(schema)))
	if err := f.tryInsert(w, f.plain, f.batch(row{"new", int64(1), "y"})); fault.KindOf(err) != fault.Conflict {
		t.Errorf("under the old schema: %v", err)
	}
	f.plain = must(f.plain.Load(ctx))
	err := f.tryInsert(w, f.plain, f.batch(row{"old", int64(2), "y"}))
	if fault.KindOf(err) != fault.Unsupported || !strings.Contains(err.Error(), "part=old") {
		t.Errorf("into a partition of 2 buckets: %v", err)
	}
	f.insert(w, row{"new", int64(1), "y"})
	f.expectNoOrphans()

	dropped := *f.entries()[0]
	dropped.Kind = paimon.Delete
	f.commitForeign(nil, &dropped)
	f.insert(w, row{"old", int64(2), "z"})
	f.expect(row{"new", int64(1), "y"}, row{"old", int64(2), "z"})
}

func TestSnapshotInherits(t *testing.T) {
	f := newFixture(t, appended)
	f.commitForeign(func(s *paimon.Snapshot) {
		s.IndexManifest, s.Statistics, s.Watermark, s.NextRowID = "index", "stat", new(int64(5)), new(int64(6))
		s.Properties = map[string]string{"not": "inherited"}
	})
	f.insert(roomy(), row{"a", int64(1), "x"})
	s := f.snapshot()
	got := fmt.Sprint(s.ID, *s.Watermark, *s.NextRowID, s.Properties, s.IndexManifest+s.Statistics)
	if got != "2 5 6 map[]indexstat" {
		t.Errorf("got %s", got)
	}
}

func TestManifestsMerge(t *testing.T) {
	t.Parallel()
	f, w := newFixture(t, keyed), roomy()
	var rows []row
	for i := range 5 * mergeAt {
		rows = append(rows, row{"a", int64(i), "x"})
		f.faults.Intercept(nil)
		must(0, f.tryInsert(w, f.table, f.batch(rows[i])))
		if n := len(f.faults.Ops()); len(f.manifests()) > mergeAt || n > 40+2*mergeAt {
			t.Fatalf("commit %d took %d operations and left %d manifests", i, n, len(f.manifests()))
		}
		// Deletions come to be merged both with their additions and without them.
		if i%20 == 19 {
			for _, at := range []int{len(f.entries()) - 1, 0} {
				dropped := *f.entries()[at]
				dropped.Kind = paimon.Delete
				f.commitForeign(nil, &dropped)
				rows[must(paimon.DecodeRow(dropped.File.MinKey, f.plain.Schema.KeyFields()))[0].(int64)] = nil
			}
			f.insert(w, rows[i-1])
		}
	}
	f.expect(slices.DeleteFunc(rows, func(r row) bool { return r == nil })...)
}

func TestMergingRewritesEntriesFewTimes(t *testing.T) {
	const commits = 200_000
	var manifests []*paimon.Manifest
	var rewritten int64
	for range commits {
		if from := mergeFrom(manifests); from < len(manifests) {
			merged := new(paimon.Manifest)
			for _, m := range manifests[from:] {
				merged.Added += m.Added
			}
			merged.Size, rewritten = 2000+50*merged.Added, rewritten+merged.Added
			manifests = append(manifests[:from], merged)
		}
		manifests = append(manifests, &paimon.Manifest{Added: 1, Size: 2050})
	}
	if rewritten > 15*commits || len(manifests) > 2*mergeAt {
		t.Errorf("%d rewrites per entry, %d manifests", rewritten/commits, len(manifests))
	}
}
