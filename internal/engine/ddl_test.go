package engine_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage/storagetest"
)

func TestRacingAlterationsAllApply(t *testing.T) {
	const servers, each = 4, 5
	k := newKeeper(t, "append")
	var group sync.WaitGroup
	for server := range servers {
		c := k.reopen(t, ampleMemory)
		group.Go(func() {
			for n := range each {
				if _, err := c.execute(fmt.Sprintf("ALTER TABLE t ADD c%d_%d INT", server, n), nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if got := k.branches()[0].Schema; len(got.Fields) != 3+servers*each || got.HighestFieldID != len(got.Fields)-1 {
		t.Errorf("%d columns with ids up to %d", len(got.Fields), got.HighestFieldID)
	}
}

// Another server drops the table before each storage call of a write in turn.
func TestAWriteLeavesNoGhostOfADroppedTable(t *testing.T) {
	for _, write := range []string{"INSERT INTO t VALUES (1, 'a', 'x')", "ALTER TABLE t ADD w INT"} {
		for n, dropped := 1, true; dropped; n++ {
			k := newKeeper(t, "key")
			other := client{fs: k.faults.FS}.reopen(t, ampleMemory)
			dropped = false
			k.faults.Intercept(func(i int, _ storagetest.Op) (err error) {
				if i == n {
					dropped = true
					_, err = other.execute("DROP TABLE t", nil)
				}
				return err
			})
			_, err := k.execute(write, nil)
			if k.faults.Intercept(nil); !dropped {
				must(0, err)
				break
			}
			other.mustExecute("CREATE TABLE t (name STRING)", nil)
			if rows := other.mustQuery("SELECT * FROM t"); len(rows) != 0 {
				t.Fatalf("%s, call %d: the new table has %v", write, n, rows)
			}
		}
	}
}

func TestDropFinishesWhatACrashLeft(t *testing.T) {
	k := aged(t)
	must(0, os.MkdirAll(k.dir+"/.trash", 0o700))
	must(0, os.CopyFS(k.dir+"/.trash/left", os.DirFS(k.path(""))))
	must(0, os.WriteFile(k.path("schema/schema-0"), []byte("{"), 0o600))
	if _, err := k.plan("SELECT * FROM t", nil); fault.KindOf(err) != fault.Corrupt {
		t.Fatal(err)
	}
	if k.do("DROP TABLE t"); len(k.files()) > 0 {
		t.Errorf("%q remain", k.files())
	}
}

func TestFastForwardAndRollbackCanBeRepeatedAfterACut(t *testing.T) {
	original := aged(t)
	original.do("CALL sys.create_branch('t', 'dev', 'first')")
	original.do("ALTER TABLE t$branch_dev MODIFY p VARCHAR(9)")
	original.put("INTO", "t$branch_dev", 8)
	original.do(expireAll)
	states := original.readAll()
	for text, result := range map[string]string{
		"CALL sys.fast_forward('t', 'dev')": "`t$branch_dev` VERSION AS OF 2", "CALL sys.rollback('t', 'first')": "`t` VERSION AS OF 'first'",
	} {
		for n, changes := 1, 1; n <= changes+1; n++ {
			k := original.clone(t)
			changes = 0
			k.faults.Intercept(func(_ int, op storagetest.Op) error {
				if slices.Contains([]string{"Publish", "Overwrite", "Retract", "Remove", "Replace"}, op.Name) {
					if changes++; changes >= n {
						return storagetest.ErrInjected
					}
				}
				return nil
			})
			_, _ = k.execute(text, nil)
			k = openKeeper(t, k.dir)
			if rows := k.sorted("t"); !slices.Contains(slices.Collect(maps.Values(states)), rows) {
				t.Fatalf("%s, cut at change %d: the table has %s", text, n, rows)
			}
			if k.do("%s", text); k.sorted("t") != states[result] {
				t.Fatalf("%s, repeated after change %d, gives other rows", text, n)
			}
		}
	}
}
