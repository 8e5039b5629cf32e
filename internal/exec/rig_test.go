package exec

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

const ampleBudget = 1 << 30

// rig builds plans by hand, and runs them while it checks what exec promises.
type rig struct {
	*testing.T
	*rand.Rand
	dir     spill.Dir
	columns expr.ColumnID
}

func newRig(t *testing.T, seed uint64) *rig {
	return &rig{T: t, Rand: rand.New(rand.NewPCG(seed, 4)), dir: spill.Dir{Path: t.TempDir(), Written: new(atomic.Int64)}}
}

func (r *rig) column(t *types.Type) *expr.Column {
	r.columns++
	return expr.NewColumn(r.columns, fmt.Sprint("c", r.columns), t)
}

func (r *rig) call(name string, args ...expr.Expr) expr.Expr {
	e, err := expr.NewCall(name, args...)
	if err != nil {
		r.Fatal(err)
	}
	return e
}

func (r *rig) count(n int64) *plan.Range {
	return &plan.Range{Column: r.column(types.BigIntType), Step: 1, Count: n}
}

// rowsIn yields rows in disguised batches of at most batchRows.
func (r *rig) rowsIn(header []*expr.Column, rows [][]types.Value, batchRows int) *plan.Union {
	union := &plan.Union{Header: header}
	for part := range slices.Chunk(rows, batchRows) {
		b := batchOfRows(header, part)
		for c, v := range b.Columns {
			b.Columns[c] = vectortest.Disguise(r.Rand, v)
		}
		values := plan.Map(header, func(c *expr.Column) expr.Expr { return c })
		union.Branches = append(union.Branches, plan.Branch{Input: &plan.Values{Header: header, Rows: b}, Values: values})
	}
	return union
}

func batchOfRows(header []*expr.Column, rows [][]types.Value) *vector.Batch {
	b := vector.NewBatch(plan.Fields(header))
	for _, row := range rows {
		b.AppendValues(row...)
	}
	return b
}

// push runs node into sink, a batch at a time.
func (r *rig) push(ctx context.Context, node plan.Node, workers int, limit int64, sink vector.Sink) error {
	runner := Runner{Budget: memory.NewBudget(limit), Spill: r.dir, Workers: workers}
	var mu sync.Mutex
	sinks := 0
	err := runner.run(ctx, node, consumer{workers: workers, newSink: func() vector.Sink {
		sinks++
		return func(b *vector.Batch) error {
			mu.Lock()
			defer mu.Unlock()
			if b.Len == 0 || slices.ContainsFunc(b.Columns, func(v *vector.Vector) bool { return v.Len != b.Len }) {
				r.Errorf("a batch of %d rows is empty or ragged", b.Len)
			}
			return sink(b)
		}
	}})
	if used := runner.Budget.Used(); used != 0 || sinks > workers {
		r.Errorf("%d bytes are still reserved; %d sinks for %d workers", used, sinks, workers)
	}
	r.checkNoFiles()
	return err
}

// checkNoFiles also finds files without names, where the system lists them.
func (r *rig) checkNoFiles() {
	left, _ := filepath.Glob(filepath.Join(r.dir.Path, "*"))
	open, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range open {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, r.dir.Path) {
			left = append(left, target)
		}
	}
	if len(left) > 0 {
		r.Errorf("files are left: %v", left)
	}
}

// text returns the rows of node as they arrive.
func (r *rig) text(node plan.Node, workers int, limit int64) (rows []string, err error) {
	err = r.push(r.Context(), node, workers, limit, func(b *vector.Batch) error {
		rows = append(rows, vectortest.Text(b)...)
		return nil
	})
	return rows, err
}

// expect checks the rows of node, in any order.
func (r *rig) expect(node plan.Node, workers int, limit int64, rows [][]types.Value) {
	r.Helper()
	got, err := r.text(node, workers, limit)
	want := vectortest.Text(batchOfRows(node.Columns(), rows))
	slices.Sort(got)
	slices.Sort(want)
	if err != nil || !slices.Equal(got, want) {
		r.Fatalf("%s over %v, %d workers, %d bytes: %v\ngot  %d rows %.500s\nwant %d rows %.500s", node,
			plan.Fields(node.Columns()), workers, limit, err, len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}
