package exec

import (
	"bytes"
	"context"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// A run is sorted in one step that nothing interrupts, so it is kept short.
const (
	runRows  = 1 << 17
	runBytes = 32 << 20
)

// sort has each worker cut its rows into sorted runs, and merges all the runs.
// Equal rows keep the order in which one worker saw them.
func (r Runner) sort(ctx context.Context, node *plan.Sort, out consumer) error {
	var sorters []*sorter
	defer func() {
		for _, s := range sorters {
			s.memory.Release()
		}
	}()
	err := r.run(ctx, node.Input, consumer{workers: r.Workers, newSink: func() vector.Sink {
		s := newSorter(node, r.Budget)
		sorters = append(sorters, s)
		if node.Top > 0 {
			return (&topN{sorter: s, n: node.Top}).add
		}
		return s.add
	}})
	if err != nil {
		return err
	}
	var runs []*run
	for _, s := range sorters {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.seal(); err != nil {
			return err
		}
		runs = append(runs, s.runs...)
	}
	return mergeRuns(ctx, runs, plan.Fields(node.Columns()), out.newSink())
}

// run is rows and their sort keys.
type run struct {
	rows *vector.Batch
	keys vector.Keys
}

func (r *run) size() int64 { return r.rows.Size(0, r.rows.Len) + r.keys.Size() }

// appendRows adds the given rows with their keys.
func (r *run) appendRows(b *vector.Batch, keys *vector.Keys, rows []int32) {
	r.rows.AppendRows(b, rows)
	for _, row := range rows {
		r.keys.Add(keys.At(int(row)))
	}
}

func (r *run) reset() {
	r.rows.Reset()
	r.keys.Reset()
}

// sorter is one worker's part of a sort.
type sorter struct {
	fields []types.Field
	keys   *projector
	orders []vector.Order
	memory *memory.Reservation

	open     *run // not sorted yet
	runs     []*run
	runsSize int64
}

func newSorter(node *plan.Sort, budget *memory.Budget) *sorter {
	fields := plan.Fields(node.Columns())
	return &sorter{
		fields: fields,
		keys:   newProjector(plan.Map(node.Keys, func(k plan.SortKey) expr.Expr { return k.Expr }), node.Input),
		orders: plan.Map(node.Keys, func(k plan.SortKey) vector.Order { return k.Order }),
		memory: budget.Reserve("sorting"),
		open:   &run{rows: vector.NewBatch(fields)},
	}
}

// encode appends the sort key of each row of b to keys.
func (s *sorter) encode(keys *vector.Keys, b *vector.Batch) error {
	values, err := s.keys.eval(b)
	if err == nil {
		keys.Append(values.Columns, s.orders)
	}
	return err
}

func (s *sorter) add(b *vector.Batch) error {
	if err := s.encode(&s.open.keys, b); err != nil {
		return err
	}
	s.open.rows.Append(b)
	if s.open.rows.Len >= runRows || s.open.size() >= runBytes {
		return s.seal()
	}
	return s.reserve()
}

// reserve counts the open run twice, as sorting copies it.
func (s *sorter) reserve() error { return s.memory.Resize(s.runsSize + 2*s.open.size()) }

// seal turns the open rows into a sorted run.
func (s *sorter) seal() error {
	if s.open.rows.Len == 0 {
		return nil
	}
	if err := s.reserve(); err != nil {
		return err
	}
	sorted := &run{rows: vector.NewBatch(s.fields)}
	sorted.appendRows(s.open.rows, &s.open.keys, s.open.keys.Sort())
	s.runs = append(s.runs, sorted)
	s.runsSize += sorted.size()
	s.open.reset()
	return nil
}

// mergeRuns pushes the rows of sorted runs in order. Among equal rows those of
// an earlier run come first.
func mergeRuns(ctx context.Context, runs []*run, fields []types.Field, sink vector.Sink) error {
	if len(runs) == 1 {
		return emit(ctx, runs[0].rows, sink)
	}
	total, heads := 0, make(runHeap, len(runs))
	for i, r := range runs {
		total += r.rows.Len
		heads[i] = runHead{key: r.keys.At(0), run: int32(i)}
	}
	heads.init()
	var (
		taken    = make([]int, len(runs))   // rows of each run that were picked
		sent     = make([]int, len(runs))   // and that were pushed
		next     = make([]int32, len(runs)) // each run's next row in gathered
		picks    []int32
		gathered = vector.NewBatch(fields)
		merged   = vector.NewBatch(fields)
	)
	return inBatches(ctx, total, func(from, to int) error {
		for i := range vector.Resize(&picks, to-from) {
			r := heads[0].run
			picks[i] = r
			if taken[r]++; taken[r] < runs[r].rows.Len {
				heads[0].key = runs[r].keys.At(taken[r])
			} else {
				heads[0], heads = heads[len(heads)-1], heads[:len(heads)-1]
			}
			heads.sink(0)
		}
		// Copying each run's stretch first lets one gather interleave them all.
		gathered.Reset()
		for i, r := range runs {
			next[i] = int32(gathered.Len)
			if taken[i] > sent[i] {
				gathered.Append(r.rows.Slice(sent[i], taken[i]))
				sent[i] = taken[i]
			}
		}
		for i, r := range picks {
			picks[i] = next[r]
			next[r]++
		}
		merged.Take(gathered, picks)
		return sink(merged)
	})
}

// runHeap has the run with the least next key on top. container/heap would make
// several interface calls per row.
type runHeap []runHead

type runHead struct {
	key []byte
	run int32
}

func (h runHeap) init() {
	for i := len(h)/2 - 1; i >= 0; i-- {
		h.sink(i)
	}
}

func (h runHeap) less(i, j int) bool {
	order := bytes.Compare(h[i].key, h[j].key)
	return order < 0 || order == 0 && h[i].run < h[j].run
}

// sink moves entry i down to its place.
func (h runHeap) sink(i int) {
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h.less(child+1, child) {
			child++
		}
		if !h.less(child, i) {
			return
		}
		h[i], h[child] = h[child], h[i]
	}
}
