package exec

import (
	"context"

	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// recursion runs with one worker, and holds only the rows of two rounds. Rows go on
// as they are found, so a limit above it ends a recursion that has no end of its own.
func (r Runner) recursion(ctx context.Context, node *plan.Recursion, out consumer) error {
	fields, sink := plan.Fields(node.Header), out.newSink()
	fresh := &freshRows{seen: newKeyTable(fields), memory: r.Budget.Reserve(node.String())}
	defer fresh.memory.Release()
	var held []*sharedRows
	defer func() {
		for _, rows := range held {
			rows.release()
		}
	}()
	for branch := node.Branches[0]; ; branch = node.Branches[1] {
		rows := r.newSharedRows(node.Previous)
		held = append(held, rows)
		found := func(b *vector.Batch) (err error) {
			if node.Distinct {
				if b, err = fresh.of(b); err != nil || b.Len == 0 {
					return err
				}
			}
			if err := rows.add(b); err != nil {
				return err
			}
			return sink(b)
		}
		round := consumer{workers: 1, newSink: func() vector.Sink { return found }}
		if err := r.run(ctx, branch.Input, r.computing(round, branch.Values, branch.Input)); err != nil || rows.rows == 0 {
			return err
		}
		if len(held) > 1 {
			held[0].release()
			held = held[1:]
		}
		r.shared = extended(r.shared, node.Previous, rows)
	}
}

// freshRows drops the rows that it has seen before.
type freshRows struct {
	seen   *keyTable
	memory *memory.Reservation
	ids    []int32
}

// of returns the new rows of b, lent until the next call.
func (f *freshRows) of(b *vector.Batch) (*vector.Batch, error) {
	known := f.seen.keys.Len
	f.seen.intern(b, vector.Resize(&f.ids, b.Len))
	return f.seen.keys.Slice(known, f.seen.keys.Len), f.memory.Resize(f.seen.size())
}
