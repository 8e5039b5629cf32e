package write

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage/storagetest"
)

func numberedRow(n int64) row { return row{"a", n, "numbered"} }

func (f *fixture) openSeries(w *Writer) (*Series, error) {
	return w.OpenSeries(f.t.Context(), f.plain, "ada", "w1")
}

func (f *fixture) send(w *Writer, s *Series, n int64) (Outcome, error) {
	insert := must(w.Begin(f.t.Context(), f.table))
	defer insert.Abort()
	if err := insert.Write(f.t.Context(), f.batch(numberedRow(n))); err != nil {
		return Outcome{}, err
	}
	return insert.CommitOwn(f.t.Context(), s, n)
}

func (f *fixture) expectApplied(want int64) {
	f.t.Helper()
	if got := must(f.openSeries(roomy())).Applied(); got != want {
		f.t.Fatalf("the writer is at %d, want %d", got, want)
	}
}

// expireAsOthers leaves one new snapshot, as an engine that knows nothing of writers would.
func (f *fixture) expireAsOthers() {
	f.commitForeign(nil)
	must(0, f.plain.RemoveSnapshots(f.t.Context(), 1, f.snapshot().ID))
}

func TestTwoServersWithOneWriter(t *testing.T) {
	t.Parallel()
	f, a, b := newFixture(t, appended), roomy(), roomy()
	first, second, third := must(f.openSeries(a)), must(f.openSeries(b)), must(f.openSeries(b))
	if made := must(f.send(a, first, 1)); made != (Outcome{Snapshot: 1, Rows: 1}) {
		t.Errorf("the first made %+v", made)
	}
	if made := must(f.send(b, second, 1)); made != (Outcome{Repeated: true}) {
		t.Errorf("the second made %+v", made)
	}
	if _, err := f.send(b, third, 2); fault.KindOf(err) != fault.Conflict { // its rows would include those of 1
		t.Errorf("the third got %v", err)
	}
	must(f.send(b, second, 2))
	f.expect(numberedRow(1), numberedRow(2))
	f.expectNoOrphans()
	if other := must(a.OpenSeries(t.Context(), f.plain, "bob", "w1")); other.Applied() != NoNumber {
		t.Errorf("another user's writer is at %d", other.Applied())
	}
	if traces := f.files("/writer/"); len(traces) != 1 {
		t.Errorf("traces: %v", traces)
	}
}

func TestWriterOvertakenInsideItsCommit(t *testing.T) {
	t.Parallel()
	f, a, b := newFixture(t, appended), roomy(), roomy()
	slow, quick := must(f.openSeries(a)), must(f.openSeries(b))
	f.faults.Intercept(func(_ int, op storagetest.Op) error {
		if op.Name == "Publish" && quick.Applied() == NoNumber {
			insert := must(b.Begin(t.Context(), f.plain))
			must(0, insert.Write(t.Context(), f.batch(numberedRow(1))))
			must(insert.CommitOwn(t.Context(), quick, 1))
		}
		return nil
	})
	if made := must(f.send(a, slow, 1)); !made.Repeated {
		t.Errorf("the slow one made %+v", made)
	}
	f.expect(numberedRow(1))
}

func TestWriterAfterExpiryAndRollback(t *testing.T) {
	t.Parallel()
	for _, isOurRollback := range []bool{true, false} {
		f, w := newFixture(t, appended), roomy()
		s := must(f.openSeries(w))
		for n := range int64(3) {
			must(f.send(w, s, n))
		}
		rollBack := func() error { return f.plain.Rollback(t.Context(), must(f.plain.Snapshot(t.Context(), 2))) }
		if isOurRollback {
			must(0, w.Rewind(t.Context(), f.plain, rollBack))
			f.commitForeign(nil) // the id is used again, and expires
			f.expireAsOthers()
		} else {
			must(0, rollBack())
		}
		if _, err := f.send(w, s, 3); fault.KindOf(err) != fault.Conflict {
			t.Errorf("the open stream got %v", err)
		}
		f.expectApplied(1)
		must(f.send(w, must(f.openSeries(w)), 2))
		f.expireAsOthers()
		f.expectApplied(2)
		f.expect(numberedRow(0), numberedRow(1), numberedRow(2))
	}
}

func TestWriterRolledBackBeyondHistory(t *testing.T) {
	t.Parallel()
	f, w := newFixture(t, appended), roomy()
	s := must(f.openSeries(w))
	must(f.send(w, s, 1))
	f.expireAsOthers()
	target := f.snapshot()
	must(f.send(w, s, 2))
	must(0, w.Rewind(t.Context(), f.plain, func() error { return f.plain.Rollback(t.Context(), target) }))
	for range 3 {
		if _, err := f.openSeries(w); !errors.Is(err, errForgotten) {
			t.Fatalf("got %v", err)
		}
		f.expireAsOthers()
	}
}

// The server stops at each operation in turn. The client resends from where it is told to.
func TestWriterStoppedAtEveryOperation(t *testing.T) {
	t.Parallel()
	for _, expires := range []bool{false, true} {
		for stopAt, isStopped := 0, true; isStopped; stopAt++ {
			f, w := newFixture(t, appended), roomy()
			s := must(f.openSeries(w))
			must(f.send(w, s, 1))
			w.Close()
			w = roomy()
			w.Close() // no upkeep
			var seen atomic.Int64
			f.faults.Intercept(func(int, storagetest.Op) error {
				if seen.Add(1) > int64(stopAt) {
					return errors.New("stopped")
				}
				return nil
			})
			_, failure := f.send(w, s, 2)
			isStopped = seen.Load() > int64(stopAt)
			f.faults.Intercept(func(int, storagetest.Op) error { return nil })
			if expires {
				f.expireAsOthers()
			}
			w = roomy()
			s, err := f.openSeries(w)
			if expires && errors.Is(err, errForgotten) {
				continue
			}
			if must(s, err).Applied() < 2 {
				if failure == nil {
					t.Fatalf("operation %d: an acknowledged number is forgotten", stopAt)
				}
				must(f.send(w, s, 2))
			}
			f.expect(numberedRow(1), numberedRow(2))
			w.Close()
		}
	}
}

func TestReplacedNumberedCommit(t *testing.T) {
	t.Parallel()
	f, w := newFixture(t, appended), roomy()
	s := must(f.openSeries(w))
	rename := f.prepareInsert(theirs)
	must(f.send(w, s, 1))
	rename()
	must(f.send(w, s, 2))
	f.expect(theirs, numberedRow(1), numberedRow(2))
	f.expectApplied(2)

	rename = f.prepareInsert(ours)
	must(f.send(w, s, 3))
	f.insert(roomy(), later) // built on 3, which so stands without its snapshot
	rename()
	if _, err := f.openSeries(roomy()); !errors.Is(err, errForgotten) {
		t.Errorf("got %v", err)
	}
}
