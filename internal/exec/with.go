package exec

import (
	"context"
	"fmt"
	"maps"

	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/spill"
	"github.com/flightd/flightd/internal/vector"
)

// sharedRows are the rows of a With: those that fit in memory, and then the rest.
type sharedRows struct {
	holder
	file *spill.File
	rest *spill.Run
}

func (r Runner) newSharedRows(node *plan.With) *sharedRows {
	file := r.Spill.NewFile(plan.Fields(node.Definition.Columns()))
	return &sharedRows{holder: holder{allowance: r.newAllowance("WITH " + node.Name)}, file: file, rest: file.NewRun()}
}

func (s *sharedRows) release() {
	s.allowance.memory.Release()
	s.file.Close()
}

func (r Runner) with(ctx context.Context, node *plan.With, out consumer) error {
	rows := r.newSharedRows(node)
	defer rows.release()
	err := r.run(ctx, node.Definition, consumer{workers: out.workers, newSink: func() vector.Sink { return rows.add }})
	if err != nil {
		return err
	}
	r.shared = extended(r.shared, node, rows)
	return r.run(ctx, node.Body, out)
}

func (s *sharedRows) add(b *vector.Batch) error {
	if s.keep(b) {
		return nil
	}
	return s.rest.Write(b)
}

func (r Runner) reference(ctx context.Context, node *plan.Reference, out consumer) error {
	rows := r.shared[node.With]
	if rows == nil {
		return fmt.Errorf("%s is read outside its WITH", node.With.Name)
	}
	next := r.computing(out, node.Definitions.Values(), node.With.Definition).reusable()
	err := next().spread(ctx, len(rows.batches), int64(rows.rows), func() func(int) (*vector.Batch, error) {
		return func(i int) (*vector.Batch, error) { return rows.batches[i], nil }
	})
	if err != nil {
		return err
	}
	return replay(ctx, rows.rest)(next())
}

// extended returns a copy of m with one more entry.
func extended[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	result := map[K]V{}
	maps.Copy(result, m)
	result[key] = value
	return result
}
