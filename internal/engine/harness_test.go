package engine_test

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const ampleMemory = 1 << 30

// client is a session that fails its test on an error it does not expect.
type client struct {
	*engine.Session
	t  *testing.T
	fs storage.FS
}

// newClient returns a client of an empty warehouse.
func newClient(t *testing.T) client {
	fs, err := storage.NewLocal(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return client{fs: fs}.reopen(t, ampleMemory)
}

// reopen returns a client of another engine on c's warehouse. When its test ends,
// all memory must have been given back.
func (c client) reopen(t *testing.T, limit int64) client {
	budget := memory.NewBudget(limit)
	t.Cleanup(func() {
		if used := budget.Used(); used != 0 {
			t.Errorf("%d bytes are still reserved", used)
		}
	})
	e := engine.New(engine.Config{
		Catalog: catalog.NewFilesystem(c.fs, cache.New(64<<20)), FS: c.fs, Budget: budget, Workers: 4,
	})
	t.Cleanup(e.Close)
	return client{e.NewSession(auth.Everyone), t, c.fs}
}

func (c client) execute(text string, params *vector.Batch) (int64, error) {
	st, err := c.Prepare(c.t.Context(), text)
	if err != nil {
		return 0, err
	}
	return st.Execute(c.t.Context(), params)
}

func (c client) mustExecute(text string, params *vector.Batch) {
	c.t.Helper()
	if _, err := c.execute(text, params); err != nil {
		c.t.Fatalf("%.200s: %v", text, err)
	}
}

func (c client) plan(text string, params *vector.Batch) (*engine.Query, error) {
	st, err := c.Prepare(c.t.Context(), text)
	if err != nil {
		return nil, err
	}
	return st.Query(c.t.Context(), params)
}

func (c client) mustPlan(text string) *engine.Query {
	c.t.Helper()
	q, err := c.plan(text, nil)
	if err != nil {
		c.t.Fatalf("%s: %v", text, err)
	}
	return q
}

func (c client) mustQuery(text string) [][]types.Value {
	c.t.Helper()
	b, err := collect(c.t.Context(), c.mustPlan(text))
	if err != nil {
		c.t.Fatalf("%s: %v", text, err)
	}
	return rowsOf(b)
}

// collect returns a query's whole result.
func collect(ctx context.Context, q *engine.Query) (*vector.Batch, error) {
	var fields []types.Field
	for _, column := range q.Columns() {
		fields = append(fields, types.Field{Name: column.Name, Type: column.Type})
	}
	all := vector.NewBatch(fields)
	return all, each(ctx, q, func(b *vector.Batch) error {
		all.Append(b)
		return nil
	})
}

// each runs a query into one sink, a batch at a time.
func each(ctx context.Context, q *engine.Query, sink vector.Sink) error {
	var mu sync.Mutex
	return q.Run(ctx, func() vector.Sink {
		return func(b *vector.Batch) error {
			mu.Lock()
			defer mu.Unlock()
			return sink(b)
		}
	})
}

func rowsOf(b *vector.Batch) [][]types.Value {
	rows := make([][]types.Value, b.Len)
	for i := range rows {
		rows[i] = b.Row(i)
	}
	return rows
}

func batchOf(rows [][]types.Value, columns ...*types.Type) *vector.Batch {
	b := &vector.Batch{}
	for _, t := range columns {
		b.Columns = append(b.Columns, vector.New(t))
	}
	for _, row := range rows {
		b.AppendValues(row...)
	}
	return b
}

func checkRows(t *testing.T, what string, got, want [][]types.Value) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d rows, want %d", what, len(got), len(want))
	}
	for i := range got {
		if !slices.Equal(got[i], want[i]) {
			t.Fatalf("%s: row %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}
