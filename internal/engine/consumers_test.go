package engine_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

func (k keeper) expectConsumers(want string) {
	k.t.Helper()
	if got := fmt.Sprint(rowsOf(must(collect(k.t.Context(), k.mustPlan("SELECT * FROM `t$consumers` ORDER BY 1"))))); got != want {
		k.t.Fatalf("the consumers are %s, want %s", got, want)
	}
}

func (k keeper) expectFault(kind fault.Kind, words, text string) {
	k.t.Helper()
	if _, err := k.execute(text, nil); err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error(), words) {
		k.t.Fatalf("%s: %v, want %q", text, err, words)
	}
}

func withSnapshots(t *testing.T, n int) keeper {
	k := newKeeper(t, "append")
	for i := range n {
		k.put("INTO", "t", i)
	}
	return k
}

func TestAcknowledgementsOnlyAdvance(t *testing.T) {
	k := withSnapshots(t, 5)
	k.expectFault(fault.NotFound, `consumer "job" not found`, "CALL sys.acknowledge('t', 'job', 1)")
	k.expectFault(fault.NotFound, "snapshots 1 to 5", "CALL sys.reset_consumer('t', 'job', 7)")
	k.do("CALL sys.reset_consumer(table => 't', consumerId => 'job', nextSnapshotId => 1)")
	k.do("CALL sys.acknowledge('t', 'job', 3)")
	k.do("CALL sys.acknowledge('t', 'job', 2)")
	k.expectFault(fault.NotFound, "snapshots 1 to 5", "CALL sys.acknowledge('t', 'job', 6)")
	k.expectConsumers("[[job 4]]")
	if n := k.do(expireAll); n != 2 {
		t.Errorf("%d snapshots expired, want those before the one acknowledged", n)
	}
	k.expectFault(fault.NotFound, "snapshots 3 to 5", "CALL sys.reset_consumer('t', 'job', 2)")
	k.do("CALL sys.reset_consumer('t', 'job', 6)")
	k.expectConsumers("[[job 6]]")
	k.do("CALL sys.reset_consumer('t', 'job')")
	k.expectConsumers("[]")
}

func TestConsumerNamesStayText(t *testing.T) {
	k := withSnapshots(t, 1)
	files := k.files()
	for _, name := range []string{"/../../snapshot/snapshot-1", `a\b`, "a\nb", " ", strings.Repeat("x", 300)} {
		for _, call := range []string{"reset_consumer('t', '%s', 1)", "reset_consumer('t', '%s')", "acknowledge('t', '%s', 1)"} {
			k.expectFault(fault.Invalid, "consumer name", "CALL sys."+fmt.Sprintf(call, name))
		}
	}
	if !slices.Equal(files, k.files()) {
		t.Error("files changed")
	}
	for _, name := range []string{"..", "a %2F*?#é", "job", "job1", "job2"} {
		k.do("CALL sys.reset_consumer('t', '%s', 1)", name)
	}
	k.expectFault(fault.Invalid, "regular expression", "CALL sys.clear_consumers('t', 'x)|(.*')")
	k.do("CALL sys.clear_consumers('t', 'job.|a', '.*2')")
	k.expectConsumers("[[.. 1] [a %2F*?#é 1] [job 1] [job2 1]]")
	must(0, os.WriteFile(k.path("consumer/consumer-damaged"), []byte("{"), 0o600))
	if n := k.do("CALL sys.clear_consumers('t')"); n != 5 {
		t.Errorf("%d consumers were cleared, want 5", n)
	}
}

func TestRestingConsumersLapse(t *testing.T) {
	k := withSnapshots(t, 4)
	k.do("ALTER TABLE t SET ('consumer.expiration-time' = '1 h')")
	for _, name := range []string{"idle", "alive"} {
		k.do("CALL sys.reset_consumer('t', '%s', 2)", name)
		must(0, os.Chtimes(k.path("consumer/consumer-"+name), time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	k.do("CALL sys.acknowledge('t', 'alive', 1)")
	k.do(expireAll)
	k.expectConsumers("[[alive 2]]")
}

func TestNoAcknowledgementCrossesARollback(t *testing.T) {
	k := withSnapshots(t, 4)
	must(0, os.MkdirAll(k.path("consumer"), 0o700))
	must(0, os.WriteFile(k.path("consumer/consumer-ahead"), []byte(`{"nextSnapshot": 4}`), 0o600))
	k.do("CALL sys.reset_consumer('t', 'behind', 1)")
	k.do("CALL sys.rollback_to('t', snapshot => 4)")
	k.do("CALL sys.acknowledge('t', 'behind', 1)")
	k.do("CALL sys.rollback_to('t', snapshot => 2)")
	k.put("INTO", "t", 7)
	k.put("INTO", "t", 8)
	k.expectFault(fault.Conflict, "a rollback has undone", "CALL sys.acknowledge('t', 'ahead', 4)")
	k.expectFault(fault.Conflict, "rolled back to snapshot 2", "CALL sys.acknowledge('t', 'behind', 3)")
	k.do("CALL sys.acknowledge('t', 'behind', 2)")
	k.do("CALL sys.reset_consumer('t', 'ahead', 3)")
	k.do("CALL sys.acknowledge('t', 'ahead', 4)")

	must(0, os.Remove(k.path("snapshot/snapshot-4"))) // as another engine rolls back
	k = openKeeper(t, k.dir)
	k.put("INTO", "t", 9)
	k.expectFault(fault.Conflict, "a rollback has undone", "CALL sys.acknowledge('t', 'ahead', 4)")
}

func TestPlacingAConsumerRacesExpiry(t *testing.T) {
	k := withSnapshots(t, 1)
	for id := int64(1); id < 20; id += 2 {
		k.put("INTO", "t", 1)
		k.put("INTO", "t", 2)
		done := make(chan error)
		go func() {
			_, err := k.execute(expireAll, nil)
			done <- err
		}()
		_, err := k.execute(fmt.Sprintf("CALL sys.reset_consumer('t', 'job', %d)", id+1), nil)
		must(0, <-done)
		if err == nil {
			k.sorted(fmt.Sprint("t VERSION AS OF ", id+1))
		} else if fault.KindOf(err) != fault.NotFound {
			t.Fatal(err)
		}
		k.do("CALL sys.clear_consumers('t')")
	}
}

// expectChangelogs also opens each file that the changelogs appended.
func (k keeper) expectChangelogs(want ...int64) {
	k.t.Helper()
	ctx, table := k.t.Context(), k.branches()[0]
	if got := must(table.ChangelogIDs(ctx)); !slices.Equal(got, want) {
		k.t.Fatalf("the changelogs are %v, want %v", got, want)
	}
	for _, id := range want {
		for _, e := range must(table.DeltaEntries(ctx, must(table.SnapshotOrChangelog(ctx, id)))) {
			f, _, err := table.OpenFile(ctx, e)
			must(f, err).Close()
		}
	}
}

func TestChangelogsOutliveSnapshots(t *testing.T) {
	k := newKeeper(t, "append")
	k.do(`ALTER TABLE t SET ('snapshot.num-retained.min' = '1', 'snapshot.num-retained.max' = '2',
		'changelog.num-retained.max' = '5', 'consumer.changelog-only' = 'true')`)
	for n := range 8 {
		k.put([]string{"INTO", "OVERWRITE"}[n%2], "t", n)
	}
	k.do("CALL sys.create_tag('t', 'early', 1)")
	k.do("CALL sys.create_tag('t', 'late', 5)")
	k.do("CALL sys.reset_consumer('t', 'job', 2)")
	before := k.readAll()
	if n := k.do("CALL sys.expire_snapshots('t')"); n != 6 {
		t.Fatalf("%d snapshots expired, want 6", n)
	}
	k.expectChangelogs(2, 3, 4, 5, 6)
	k.do("CALL sys.acknowledge('t', 'job', 8)")
	k.do("CALL sys.expire_snapshots('t')")
	k.do("CALL sys.delete_tag('t', 'early')")
	if n := k.removeOrphans(false); n != 0 {
		t.Errorf("expiry left %d orphans", n)
	}
	k.expectChangelogs(4, 5, 6)
	k.expectUnchanged(before)

	back := k.clone(t)
	back.do("CALL sys.rollback_to('t', 'late')")
	back.removeOrphans(false)
	back.expectChangelogs(4)
	back.expectUnchanged(before)

	if n := k.do("CALL sys.expire_changelogs('t', retain_max => 4)"); n != 1 {
		t.Errorf("%d changelogs expired, want 1", n)
	}
	k.do("CALL sys.expire_changelogs('t', delete_all => true)")
	k.expectChangelogs()
	k.expectUnchanged(before)
	k.expectTidy()
}
