package engine_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage/storagetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// keeper is a client whose warehouse has one table, t, and can be made to fail.
type keeper struct {
	client
	dir    string
	faults *storagetest.Faulty
}

var keptTables = map[string]string{
	"append":   `(id INT, p STRING, v BYTES) PARTITIONED BY (p) WITH (`,
	"key":      `(id INT, p STRING, v BYTES, PRIMARY KEY (id, p)) PARTITIONED BY (p) WITH ('bucket' = '2',`,
	"dynamic":  `(id INT PRIMARY KEY, p STRING, v BYTES) WITH (`,
	"deletion": `(id INT PRIMARY KEY, p STRING, v BYTES) WITH ('bucket' = '1', 'deletion-vectors.enabled' = 'true',`,
	"blob":     `(id INT, p STRING, v BLOB) WITH (`,
}

func openKeeper(t *testing.T, dir string) keeper {
	faults := storagetest.Wrap(storagetest.Local(t, dir))
	return keeper{client{fs: faults}.reopen(t, ampleMemory), dir, faults}
}

func newKeeper(t *testing.T, kind string) keeper {
	k := openKeeper(t, t.TempDir())
	k.do("CREATE TABLE t %s 'flightd.upkeep' = 'false')", keptTables[kind])
	return k
}

// clone returns a keeper of a copy of the warehouse.
func (k keeper) clone(t *testing.T) keeper {
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS(k.dir)))
	return openKeeper(t, dir)
}

func (k keeper) do(format string, args ...any) int64 {
	k.t.Helper()
	text := fmt.Sprintf(format, args...)
	n, err := k.execute(text, nil)
	if err != nil {
		k.t.Fatalf("%s: %v", text, err)
	}
	return n
}

func (k keeper) put(verb, table string, n int) {
	k.t.Helper()
	k.do("INSERT %s `%s` VALUES (%d, 'a:%d', '%d'), (%d, 'b', 'x')", verb, table, n%5, n%2, n, 5+n%3)
}

func (k keeper) path(name string) string { return filepath.Join(k.dir, "default.db", "t", name) }

// branches returns main, and then the others.
func (k keeper) branches() []*paimon.Table {
	ctx := k.t.Context()
	handle := &paimon.Table{Database: "default", Name: "t", FS: k.faults.FS, Dir: "default.db/t"}
	all := []*paimon.Table{must(handle.Load(ctx))}
	for _, b := range must(all[0].Branches(ctx)) {
		all = append(all, must(all[0].OnBranch(ctx, b.Name)))
	}
	return all
}

func nameOf(branch *paimon.Table) string { return strings.TrimPrefix(branch.String(), "default.") }

// versions returns every snapshot and tag by the text that reads it.
func (k keeper) versions() map[string]*paimon.Snapshot {
	all := map[string]*paimon.Snapshot{}
	for _, branch := range k.branches() {
		for _, s := range must(branch.Snapshots(k.t.Context())) {
			all[fmt.Sprintf("`%s` VERSION AS OF %d", nameOf(branch), s.ID)] = s
		}
		for _, tag := range must(branch.Tags(k.t.Context())) {
			all[fmt.Sprintf("`%s` VERSION AS OF '%s'", nameOf(branch), tag.Name)] = &tag.Snapshot
		}
	}
	return all
}

// readAll reads every version, without a cache that could stand in for a deleted file.
func (k keeper) readAll() map[string]string {
	k.t.Helper()
	cold, rows := client{fs: k.faults.FS}.reopen(k.t, ampleMemory), map[string]string{}
	for from := range k.versions() {
		rows[from] = cold.sorted(from)
	}
	return rows
}

func (c client) sorted(from string) string {
	c.t.Helper()
	return spellSorted(c.t, c.mustPlan("SELECT * FROM "+from))
}

func spellSorted(t *testing.T, q *engine.Query) string {
	t.Helper()
	b, err := collect(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(slices.Sorted(slices.Values(formatRows(b))), "; ")
}

func (k keeper) expectUnchanged(before map[string]string) {
	k.t.Helper()
	for from, rows := range k.readAll() {
		if rows != before[from] {
			k.t.Fatalf("%s has %s, but had %s", from, rows, before[from])
		}
	}
}

func (k keeper) files() (paths []string) {
	must(0, fs.WalkDir(os.DirFS(k.dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// unreferenced replays each version by itself, and lists the files that none names.
func (k keeper) unreferenced() []string {
	ctx, t, named := k.t.Context(), k.branches()[0], map[string]bool{}
	for _, s := range k.versions() {
		named[s.BaseManifestList], named[s.DeltaManifestList], named[s.IndexManifest] = true, true, true
		manifests := must(t.Manifests(ctx, s))
		for _, m := range manifests {
			named[m.Name] = true
		}
		for _, e := range must(t.LiveFiles(ctx, manifests)) {
			named[e.File.Name] = true
		}
		for _, index := range must(t.IndexFiles(ctx, s)) {
			named[index.Name] = true
		}
	}
	return slices.DeleteFunc(k.files(), func(file string) bool {
		kind := filepath.Base(filepath.Dir(file))
		return named[filepath.Base(file)] || slices.Contains([]string{"schema", "snapshot", "tag", "consumer"}, kind)
	})
}

func (k keeper) expectTidy() {
	k.t.Helper()
	if left := k.unreferenced(); len(left) > 0 {
		k.t.Fatalf("nothing names %q", left)
	}
}

func (k keeper) removeOrphans(dryRun bool) int64 {
	k.t.Helper()
	for _, file := range k.files() {
		must(0, os.Chtimes(filepath.Join(k.dir, file), time.Time{}, time.Now().Add(-25*time.Hour)))
	}
	return k.do("CALL sys.remove_orphan_files(table => 't', dry_run => %t)", dryRun)
}

func TestCleanupKeepsEveryVersionAndNothingElse(t *testing.T) {
	for seed, kind := range slices.Sorted(maps.Keys(keptTables)) {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			k, r := newKeeper(t, kind), rand.New(rand.NewPCG(uint64(seed), 5))
			for step := range 70 {
				k.randomStep(r, step)
			}
		})
	}
}

func (k keeper) randomStep(r *rand.Rand, step int) {
	ctx, branches := k.t.Context(), k.branches()
	branch := branches[r.IntN(len(branches))]
	name, snapshots, tags := nameOf(branch), must(branch.Snapshots(ctx)), must(branch.Tags(ctx))
	// cleaning runs a statement that must leave the remaining versions as they were.
	cleaning := func(leavesOrphans bool, format string, args ...any) {
		before := k.readAll()
		if k.do(format, args...); leavesOrphans {
			want := int64(len(k.unreferenced()))
			if counted, removed := k.removeOrphans(true), k.removeOrphans(false); counted != want || removed != want {
				k.t.Fatalf("%d orphans were counted and %d removed, want %d", counted, removed, want)
			}
		}
		k.expectUnchanged(before)
		k.expectTidy()
	}
	switch choice := r.IntN(20); {
	case choice < 5 || len(snapshots) == 0:
		k.put("INTO", name, step)
	case choice < 7:
		k.put("OVERWRITE", name, step)
	case choice < 9:
		k.do("CALL sys.compact('%s')", name)
	case choice < 11:
		k.do("CALL sys.create_tag('%s', 'v%d', %d)", name, step, snapshots[r.IntN(len(snapshots))].ID)
	case choice < 13 && len(tags) > 0 && len(branches) < 3:
		k.do("CALL sys.create_branch('%s', 'b%d', '%s')", name, step, tags[r.IntN(len(tags))].Name)
	case choice == 13 && len(tags) > 0:
		cleaning(false, "CALL sys.delete_tag('%s', '%s')", name, tags[r.IntN(len(tags))].Name)
	case choice == 14 && len(tags) > 0:
		k.do("CALL sys.rollback_to('%s', '%s')", name, tags[r.IntN(len(tags))].Name)
		cleaning(true, "RESET")
	case choice == 15 && branch.Branch != "":
		cleaning(true, "CALL sys.delete_branch('t', '%s')", branch.Branch)
	case choice == 16 && branch.Branch != "":
		k.do("CALL sys.fast_forward('t', '%s')", branch.Branch)
		if got, want := k.sorted("t"), k.sorted(name); got != want {
			k.t.Fatalf("main has %s, want %s", got, want)
		}
		cleaning(true, "RESET")
	default:
		kept := 1 + r.IntN(3)
		cleaning(false, "CALL sys.expire_snapshots('%s', %d)", name, kept)
		if got := len(must(branch.Snapshots(ctx))); got != min(kept, len(snapshots)) {
			k.t.Fatalf("%d of %d snapshots remain, want %d", got, len(snapshots), kept)
		}
	}
}

// aged returns a table of several snapshots, whose older ones have files of their own.
func aged(t *testing.T) keeper {
	k := newKeeper(t, "dynamic")
	k.put("INTO", "t", 1)
	k.do("CALL sys.create_tag('t', 'first')")
	k.put("OVERWRITE", "t", 2)
	k.put("OVERWRITE", "t", 3)
	k.put("OVERWRITE", "t", 4)
	return k
}

const expireAll = "CALL sys.expire_snapshots('t', 1)"

func TestExpirySurvivesAFailureAtEachCall(t *testing.T) {
	original := aged(t)
	before, whole := original.readAll(), original.clone(t)
	whole.do(expireAll)
	calls := len(whole.faults.Ops())
	for name, inject := range map[string]func(*storagetest.Faulty, int){
		"error": (*storagetest.Faulty).FailAt, "power cut": (*storagetest.Faulty).CutPowerAt,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for n := 1; n <= calls; n++ {
				k := original.clone(t)
				inject(k.faults, n)
				_, _ = k.execute(expireAll, nil) // a hint that cannot be read is no error
				if name == "power cut" {
					must(0, k.faults.Reboot())
				}
				k = openKeeper(t, k.dir)
				k.do(expireAll)
				k.expectUnchanged(before)
				k.expectTidy()
				if got := len(k.versions()); got != 2 {
					t.Fatalf("call %d: %d versions remain, want a snapshot and a tag", n, got)
				}
			}
		})
	}
}

func TestNothingGoesWhileARetainedVersionIsUnreadable(t *testing.T) {
	for _, from := range []string{"3", "4", "'first'"} {
		k := aged(t)
		must(0, os.WriteFile(k.path("manifest/"+k.versions()["`t` VERSION AS OF "+from].DeltaManifestList), nil, 0o600))
		must(0, os.WriteFile(k.path("manifest/orphan"), nil, 0o600))
		k, before := openKeeper(t, k.dir), k.files()
		for _, text := range []string{"CALL sys.expire_snapshots('t', 2)", "CALL sys.remove_orphan_files('t', now())"} {
			if _, err := k.execute(text, nil); fault.KindOf(err) != fault.Corrupt || !slices.Equal(k.files(), before) {
				t.Errorf("%s with %s damaged: %v, and %d of %d files remain", text, from, err, len(k.files()), len(before))
			}
		}
	}
}

func TestAHalfExpiredSnapshotCannotBeKept(t *testing.T) {
	k := aged(t)
	k.faults.Intercept(func(_ int, op storagetest.Op) error {
		if op.Name == "Remove" && strings.Contains(op.Path, "/manifest/") {
			return storagetest.ErrInjected
		}
		return nil
	})
	for _, text := range []string{expireAll, "CALL sys.rollback('t', '2')", "CALL sys.create_tag('t', 'two', 2)"} {
		if _, err := k.execute(text, nil); err == nil {
			t.Errorf("%s succeeded", text)
		}
	}
}

func TestExpirySparesQueriesAndConsumers(t *testing.T) {
	k := aged(t)
	before := k.readAll()
	byID, byTag := k.mustPlan("SELECT * FROM t VERSION AS OF 3"), k.mustPlan("SELECT * FROM t VERSION AS OF 'first'")
	must(0, os.MkdirAll(k.path("consumer"), 0o700))
	must(0, os.WriteFile(k.path("consumer/consumer-job"), []byte(`{"nextSnapshot": 3}`), 0o600))
	expect := func(why string, want int64) {
		t.Helper()
		if got := k.do(expireAll); got != want {
			t.Fatalf("%s: %d snapshots expired, want %d", why, got, want)
		}
	}
	expect("a query reads the first", 0)
	k.do("CALL sys.delete_tag('t', 'first')")
	if got := spellSorted(t, byTag); got != before["`t` VERSION AS OF 1"] {
		t.Errorf("the deleted tag has %s", got)
	}
	expect("a consumer has read the second", 1)
	must(0, os.Remove(k.path("consumer/consumer-job")))
	expect("a query reads the third", 1)
	for range 2 {
		if got := spellSorted(t, byID); got != before["`t` VERSION AS OF 3"] {
			t.Errorf("the leased snapshot has %s", got)
		}
	}
	expect("the query has ended", 1)
	if _, err := collect(t.Context(), byID); fault.KindOf(err) != fault.NotFound {
		t.Errorf("a run after the expiry: %v", err)
	}
	k.expectTidy()
}

func TestQueriesRaceExpiry(t *testing.T) {
	k, done := aged(t), make(chan error)
	go func() {
		var err error
		for n := 0; n < 30 && err == nil; n++ {
			if _, err = k.execute("INSERT OVERWRITE t VALUES (1, 'a', 'x'), (2, 'b', 'y')", nil); err == nil {
				_, err = k.execute(expireAll, nil)
			}
		}
		done <- err
	}()
	for {
		select {
		case err := <-done:
			must(0, err)
			return
		default:
			if rows := k.mustQuery("SELECT * FROM t"); len(rows) != 2 {
				t.Errorf("%d rows, want 2", len(rows))
			}
		}
	}
}

func TestExpiryCostsWhatItExpires(t *testing.T) {
	k := newKeeper(t, "append")
	calls := func(snapshots int) (idle, busy int) {
		for n := range snapshots {
			k.put("OVERWRITE", "t", n)
		}
		k.faults.Intercept(nil)
		k.do("CALL sys.expire_snapshots('t')")
		idle = len(k.faults.Ops())
		k.do("CALL sys.expire_snapshots(table => 't', retain_max => 1, max_deletes => 2)")
		if slices.Contains(k.faults.Ops(), storagetest.Op{Name: "List", Path: "default.db/t/snapshot"}) {
			t.Error("the snapshots were listed")
		}
		return idle, len(k.faults.Ops()) - idle
	}
	idle, busy := calls(25)
	if laterIdle, laterBusy := calls(80); laterIdle > idle+2 || laterBusy > 2*busy {
		t.Errorf("storage calls grew from %d and %d to %d and %d", idle, busy, laterIdle, laterBusy)
	}
}

func TestOrphansAreOldAndInsideTheTable(t *testing.T) {
	k := newKeeper(t, "append")
	k.put("INTO", "t", 1)
	k.do("CREATE TABLE other (id INT)")
	k.do("INSERT INTO other VALUES (1)")
	must(0, os.Symlink("../other", k.path("p=linked")))
	for _, name := range []string{"notes.txt", "p=b/bucket-0/a.managed.blob", "p=b/bucket-0/data-lost.parquet", "snapshot/.x.tmp"} {
		must(0, os.WriteFile(k.path(name), nil, 0o600))
	}
	if young, old := k.do("CALL sys.remove_orphan_files('t')"), k.removeOrphans(false); young != 0 || old != 2 {
		t.Errorf("%d young and %d old files were removed, want 0 and 2", young, old)
	}
	if k.do("DROP TABLE t"); len(k.mustQuery("SELECT * FROM other")) != 1 {
		t.Error("the other table lost its row")
	}
}
