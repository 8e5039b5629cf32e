package write

import (
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage/storagetest"
)

// statement is an insert that commits in the background.
type statement struct {
	cancel context.CancelFunc
	result chan error
}

// gather starts a statement per row while it holds the table's turn, so that they
// wait in that order. It calls meanwhile, unless nil, before it lets them go.
func (f *fixture) gather(w *Writer, meanwhile func([]statement), rows ...row) []statement {
	var statements []statement
	must(0, w.queues.do(f.t.Context(), f.table, func(q *queue) error {
		for n, r := range rows {
			ctx, cancel := context.WithCancel(f.t.Context())
			insert, s := must(w.Begin(ctx, f.table)), statement{cancel, make(chan error, 1)}
			must(0, insert.Write(ctx, f.batch(r)))
			go func() { _, err := insert.Commit(ctx); s.result <- err }()
			for statements = append(statements, s); q.lobby.size() <= n; {
				runtime.Gosched()
			}
		}
		if meanwhile != nil {
			meanwhile(statements)
		}
		return nil
	}))
	return statements
}

func (l *lobby) size() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.waiting)
}

func TestGroupIsOneSnapshotInOrderOfArrival(t *testing.T) {
	for name, def := range definitions {
		f, w := newFixture(t, def), roomy()
		var rows []row
		for i := range 20 {
			rows = append(rows, row{"a", int64(1), fmt.Sprint(i)})
		}
		for _, s := range f.gather(w, nil, rows...) {
			must(0, <-s.result)
		}
		if name == "key" {
			rows = rows[19:]
		}
		f.expect(rows...)
		if id, files := f.snapshot().ID, len(f.files(".parquet")); id != 1 || files != 1 || w.budget.Used() != 0 {
			t.Errorf("%s: %d snapshots, %d files, %d bytes reserved", name, id, files, w.budget.Used())
		}
		if b := f.scan(); name != "blob" && b.Row(b.Len - 1)[2] != "19" {
			t.Errorf("%s: the last row is %v", name, b.Row(b.Len-1))
		}
	}
}

func TestOneMemberFailsAlone(t *testing.T) {
	f, w := newFixture(t, keyed), roomy()
	f.faults.Intercept(func(_ int, op storagetest.Op) error {
		if op.Name == "Create" && strings.Contains(op.Path, "part=bad") {
			return storagetest.ErrInjected
		}
		return nil
	})
	rows := []row{{"a", int64(1), "x"}, {"a", int64(2), "x"}, {"bad", int64(1), "x"}, {"a", int64(1), "y"}, {"b", int64(1), "x"}}
	for n, s := range f.gather(w, nil, rows...) {
		if err := <-s.result; errors.Is(err, storagetest.ErrInjected) != (n == 2) || n != 2 && err != nil {
			t.Errorf("statement %d: %v", n, err)
		}
	}
	f.expect(rows[1], rows[3], rows[4])
	f.expectNoOrphans()
}

func TestCancelledMembers(t *testing.T) {
	rows := []row{{"a", int64(1), "x"}, {"a", int64(2), "x"}, {"a", int64(3), "x"}}
	for _, cancelled := range []int{1, len(rows)} {
		for n, reached := 0, true; reached; n++ {
			f := newFixture(t, keyed)
			statements := f.gather(roomy(), func(statements []statement) {
				cancel := func() {
					for _, s := range statements[:cancelled] {
						s.cancel()
					}
				}
				if n == 0 {
					cancel()
				}
				f.faults.Intercept(func(at int, _ storagetest.Op) error {
					if at == n {
						cancel()
					}
					return nil
				})
			}, rows...)
			var acknowledged []row
			for at, s := range statements {
				if err := <-s.result; err == nil {
					acknowledged = append(acknowledged, rows[at])
				} else if at >= cancelled || !errors.Is(err, context.Canceled) {
					t.Errorf("operation %d, statement %d: %v", n, at, err)
				}
			}
			f.expect(acknowledged...)
			f.expectNoOrphans()
			reached = len(f.faults.Ops()) >= n
		}
	}
}

// Whatever was acknowledged outlasts a power cut, and nothing shows in part.
func TestPowerCutAtEveryOperation(t *testing.T) {
	t.Parallel()
	old, mine := row{"a", int64(1), "old"}, []row{{"a", int64(2), "x"}, {"b", int64(3), "y"}}
	for name, test := range map[string]struct {
		run  func(f *fixture) error
		want []row
	}{
		"group": {func(f *fixture) error {
			statements := f.gather(roomy(), nil, mine...)
			return errors.Join(<-statements[0].result, <-statements[1].result)
		}, append([]row{old}, mine...)},
		"alone": {func(f *fixture) error {
			return f.tryInsert(cramped(), f.table, f.batch(mine[0]), f.batch(mine[1]))
		}, append([]row{old}, mine...)},
		"overwrite": {func(f *fixture) error { return f.overwrite(roomy(), nil, false, mine...) }, mine},
	} {
		for kind, def := range map[string]paimon.Definition{"key": keyed, "blob": withBlobs} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				t.Parallel()
				for n, reached := 1, true; reached; n++ {
					f := newFixture(t, def)
					f.insert(roomy(), old)
					f.faults.CutPowerAt(n)
					err := test.run(f)
					reached = len(f.faults.Ops()) >= n
					must(0, f.faults.Reboot())
					want := test.want
					if err != nil {
						want = []row{old}
					}
					f.expect(want...)
					f.insert(roomy(), row{"c", int64(1), "after"})
					f.expect(append([]row{{"c", int64(1), "after"}}, want...)...)
				}
			})
		}
	}
}

func TestReadableIsNotDurable(t *testing.T) {
	for _, syncFails := range []bool{false, true} {
		f, value := newFixture(t, keyed), row{"a", int64(1), "x"}
		f.faults.Track()
		f.faults.Intercept(func(_ int, op storagetest.Op) error {
			if op.Name == "Published" || op.Name == "Overwrite" && syncFails {
				return storagetest.ErrInjected
			}
			return nil
		})
		err := f.tryInsert(roomy(), f.table, f.batch(value))
		must(0, f.faults.Reboot())
		if errors.Is(err, errUnknown) != syncFails || fault.KindOf(err) != fault.Internal {
			t.Errorf("got %v", err)
		}
		if err == nil {
			f.expect(value)
		}
	}
}

func TestLargeInsertEncodesOutsideTheTurn(t *testing.T) {
	f, w := newFixture(t, definition(appended.Fields[2].Type, []string{"part", "id"}, "bucket", "1")), roomy()
	rows := make([]row, 40_000)
	for i := range rows {
		rows[i] = row{"a", int64(i), fmt.Sprintf("%x", sha512.Sum512(fmt.Append(nil, i)))}
	}
	// A small commit gets by while the first file is written, and a large one
	// overtakes its numbers. Neither could if the turn were held.
	files := 0
	f.faults.Intercept(func(_ int, op storagetest.Op) error {
		if op.Name == "Create" && strings.Contains(op.Path, "/data-") {
			if files++; files == 1 {
				f.insert(w, slices.Repeat([]row{{"a", int64(1), "large"}}, 2*len(rows))...)
			}
			f.insert(w, row{"a", int64(0), "small"})
		}
		return nil
	})
	must(0, f.tryInsert(w, f.table, f.batch(rows...)))
	f.expect(rows...)
	if f.expectNoOrphans(); files != 2 {
		t.Errorf("its file was written %d times", files)
	}
}
