package modeltest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage/s3/s3test"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// changelogKinds are written and compacted in other ways, or keep files beyond their snapshots.
var changelogKinds = []kind{
	{name: "input", key: "id", options: "'bucket' = '2', 'changelog-producer' = 'input'"},
	{name: "lookup", key: "id", engine: "partial-update", options: "'bucket' = '2', 'changelog-producer' = 'lookup'"},
	{name: "full-compaction", key: "id", engine: "aggregation", options: "'changelog-producer' = 'full-compaction', " + aggregates},
	{name: "append-retained", partitioned: true, options: "'changelog.time-retained' = '1 d', " + vectors},
	{name: "key-retained", key: "id", options: "'bucket' = '2', 'changelog.time-retained' = '1 d'"},
}

// Each run has followers in both modes, with and without a filter, which stop and resume at
// random. What each has rebuilt is compared with the model at every snapshot.
func TestFollowersRebuildTheModel(t *testing.T) {
	for i, k := range slices.Concat(kinds, changelogKinds) {
		for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
			if (seed+i)%2 != 0 { // half of the runs, as each has four followers
				continue
			}
			t.Run(fmt.Sprint(k.name, "/", seed), func(t *testing.T) {
				t.Parallel()
				r := &run{t: t, kind: k, Rand: rand.New(rand.NewPCG(uint64(seed), uint64(1000+i))), upkeep: seed%2 == 1}
				if (seed+i)%8 == 0 {
					r.throughREST(func(*http.Request) mishap { return none })
				} else if (seed+i)%32 == 6 {
					r.fs = s3test.Open(t, s3test.Start(t).URL, "s3://lake/followed", nil)
				}
				r.create()
				for n := range 4 {
					f := &follower{run: r, exact: n&1 != 0, filters: n&2 != 0}
					if r.IntN(2) == 0 {
						f.consumer = fmt.Sprint("job", n)
					}
					r.followers = append(r.followers, f)
					f.forget()
				}
				for range *steps {
					r.stepFollowed()
				}
				for _, f := range r.followers {
					f.catchUp()
				}
			})
		}
	}
}

func (r *run) stepFollowed() {
	schemas := len(r.schemas)
	r.rolledBackTo = 0
	r.step()
	for _, f := range r.followers {
		if r.rolledBackTo > 0 {
			f.rolledBack(r.rolledBackTo)
		} else if len(r.schemas) > schemas {
			f.altered()
		}
		if f.events == nil && r.IntN(2) == 0 {
			continue
		}
		if f.catchUp(); r.IntN(6) == 0 {
			f.stop()
		}
	}
}

// follower is a client that keeps a copy of the table.
type follower struct {
	*run
	exact, filters bool
	consumer       string

	where string
	holds func(row) bool
	copy  []row
	at    int64 // the snapshot that copy is of, or -1

	text   string
	events chan event // nil while it is stopped
	cancel func()
}

// event is a complete snapshot, or the end of a stream.
type event struct {
	snapshot int64
	changes  []change
	err      error
}

type change struct {
	kind     string
	snapshot int64
	row      row
}

// forget drops the copy, so that the next start is from the table's rows.
func (f *follower) forget() {
	f.stop()
	f.copy, f.at, f.where, f.holds = nil, -1, "true", func(row) bool { return true }
	if f.filters {
		f.where, f.holds = f.condition()
	}
	if f.consumer != "" {
		f.execute("CALL sys.reset_consumer('default.t', " + literal(f.consumer) + ")")
	}
}

func (f *follower) start() {
	arguments := fmt.Sprint("exact => ", f.exact)
	if f.consumer != "" {
		arguments += ", consumer => " + literal(f.consumer)
	} else if f.at >= 0 {
		arguments += fmt.Sprint(", after_snapshot => ", f.at)
	}
	f.text = fmt.Sprintf("SELECT * FROM paimon_follow('t', %s) AS t WHERE %s", arguments, f.where)
	f.log = append(f.log, f.text)
	st, err := f.session.Prepare(f.t.Context(), f.text)
	if err != nil {
		f.fail("%v", err)
	}
	q, err := st.Query(f.t.Context(), nil)
	if err != nil {
		f.fail("%v", err)
	}
	ctx, cancel := context.WithCancel(f.t.Context())
	events, columns := make(chan event), f.columns
	f.events, f.cancel = events, cancel
	go func() {
		defer close(events)
		var changes []change
		take := func(values []types.Value) {
			c := change{values[0].(string), values[1].(int64), row{}}
			if c.kind == engine.MarkKind {
				events <- event{snapshot: c.snapshot, changes: changes}
				changes = nil
				return
			}
			for i, column := range columns {
				c.row[column.field] = values[2+i]
			}
			changes = append(changes, c)
		}
		events <- event{err: q.Run(ctx, func() vector.Sink {
			return func(b *vector.Batch) error {
				for i := range b.Len {
					take(b.Row(i))
				}
				return nil
			}
		})}
	}()
}

func (f *follower) stop() {
	if f.events != nil {
		f.cancel()
		for range f.events { //nolint:revive // it drains
		}
		f.events = nil
	}
}

func (f *follower) next() event {
	select {
	case e := <-f.events:
		return e
	case <-time.After(time.Minute):
		f.fail("%s: nothing came after snapshot %d", f.text, f.at)
		return event{}
	}
}

// catchUp applies and checks each snapshot up to the newest that the model knows.
func (f *follower) catchUp() {
	resumes := f.events == nil && f.at >= 0
	if f.events == nil && f.at < f.newest { // or nothing would tell when the stream has begun
		f.start()
	}
	for f.at < f.newest {
		e := f.next()
		// Only a consumer keeps snapshots while its client is away.
		if resumes && f.consumer == "" && fault.KindOf(e.err) == fault.NotFound && f.retained()[0] > max(f.at, 1) {
			f.forget()
			f.catchUp()
			return
		}
		if e.err != nil || f.at >= 0 && e.snapshot != f.at+1 {
			f.fail("%s: after snapshot %d came %d: %v", f.text, f.at, e.snapshot, e.err)
		}
		if e.snapshot > f.newest {
			f.settle(f.rows) // upkeep has just made it
		}
		for _, c := range e.changes {
			f.apply(c, e)
		}
		f.at = e.snapshot
		f.check(e)
		if f.consumer != "" {
			f.execute(fmt.Sprintf("CALL sys.acknowledge('default.t', %s, %d)", literal(f.consumer), f.at))
		}
	}
}

// apply holds exact changes, and all of an append table's, to the very rows that they retract.
func (f *follower) apply(c change, e event) {
	spelt := func(x row) string { return spell(f.columns, []row{x})[0] }
	old := slices.IndexFunc(f.copy, func(x row) bool { return f.sameKey(x, c.row) || f.key == "" && spelt(x) == spelt(c.row) })
	adds, strict := c.kind[0] == '+', f.exact || f.key == ""
	switch {
	case c.snapshot != e.snapshot:
		f.fail("%s: a row of snapshot %d came before the mark of %d", f.text, c.snapshot, e.snapshot)
	case strict && !adds && (old < 0 || spelt(f.copy[old]) != spelt(c.row)), f.exact && adds && f.key != "" && old >= 0:
		f.fail("%s: %v does not fit the copy %v\namong %v", f.text, c, f.copy, e.changes)
	case old >= 0 && (!adds || f.key != ""):
		f.copy = slices.Delete(f.copy, old, old+1)
	}
	if adds {
		f.copy = append(f.copy, c.row)
	}
}

func (f *follower) check(e event) {
	v, known := f.versions[f.at]
	if !known && f.at > 0 { // upkeep expired it before the model saw it
		return
	}
	got, want := spell(f.columns, f.copy), spell(f.columns, without(v.rows, func(x row) bool { return !f.holds(x) }))
	if !slices.Equal(got, want) {
		f.fail("%s: at snapshot %d the copy is\n%s\nwant\n%s\nafter %v", f.text, f.at, strings.Join(got, "\n"), strings.Join(want, "\n"), e.changes)
	}
}

// expectEnd passes over the compactions that upkeep made, which the follower has not taken.
func (f *follower) expectEnd(words string) {
	e := f.next()
	for e.err == nil && f.upkeep {
		e = f.next()
	}
	if fault.KindOf(e.err) != fault.Conflict || !strings.Contains(e.err.Error(), words) {
		f.fail("%s: want an end by %q, but got snapshot %d, %v", f.text, words, e.snapshot, e.err)
	}
	f.stop()
}

func (f *follower) rolledBack(to int64) {
	if f.at <= to {
		f.stop()
		return
	}
	if f.events != nil {
		f.expectEnd("rolled back")
	}
	if f.consumer != "" {
		f.start()
		f.expectEnd("rollback")
	}
	f.forget()
}

func (f *follower) altered() {
	if f.events != nil {
		f.expectEnd("altered")
	}
	if f.filters && !strings.HasPrefix(f.where, "t.id ") && !strings.HasPrefix(f.where, "t.p ") {
		f.forget() // the filter's column may be gone
	}
}
