package engine

import (
	"context"
	"fmt"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/write"
	"github.com/flightd/flightd/planner"
)

// prepareWrite returns an update whose parameters get their types from a statement.
func (s *Session) prepareWrite(ctx context.Context, described sql.Statement, params int,
	run func(context.Context, *vector.Batch) (int64, error)) (*Statement, error) {
	_, paramTypes, err := s.planner().Describe(ctx, described, params)
	if err != nil {
		return nil, err
	}
	return &Statement{session: s, params: paramTypes, update: s.takingUploads(run)}, nil
}

func (s *Session) prepareTruncate(ctx context.Context, tree *sql.Truncate, params int) (*Statement, error) {
	return s.prepareWrite(ctx, tree, params, func(ctx context.Context, params *vector.Batch) (int64, error) {
		table, part, err := s.planner().Truncation(ctx, tree, params)
		if err != nil {
			return 0, err
		}
		insert, err := s.engine.writer.Begin(ctx, table)
		if err != nil {
			return 0, err
		}
		insert.Overwrite(part.Static, part.Dynamic)
		return insert.Commit(ctx)
	})
}

func (s *Session) prepareModify(ctx context.Context, tree sql.Modification, params int) (*Statement, error) {
	return s.prepareWrite(ctx, tree, params, func(ctx context.Context, params *vector.Batch) (rows int64, err error) {
		p := s.planner()
		table, err := p.Changed(ctx, tree.Changed().Name, tree.Changed().Options)
		if err != nil {
			return 0, err
		}
		err = s.engine.writer.Isolate(ctx, table, func() (err error) {
			rows, err = s.engine.modify(ctx, p, tree, params)
			return err
		})
		return rows, err
	})
}

// modify makes one attempt, and returns the number of rows inserted, updated and deleted.
func (e *Engine) modify(ctx context.Context, p planner.Planner, tree sql.Statement, params *vector.Batch) (int64, error) {
	modifier, err := p.Modifier(ctx, tree, params)
	if err != nil {
		return 0, err
	}
	first, err := modifier.Plan(0, planner.Pending{})
	if err != nil {
		return 0, err
	}
	m, err := e.writer.Modify(ctx, modifier.Source(), first.Assigned, e.runner.Spill)
	if err != nil {
		return 0, err
	}
	defer m.Abort()
	var rows int64
	switch table := modifier.Source().Table(); {
	case first.Partitions:
		rows, err = e.deletePartitions(ctx, first, m)
	case params == nil || params.Len == 1:
		rows, err = e.runChanges(ctx, table, first, func(action plan.Action, locators []int64, b *vector.Batch) error {
			return applyRows(ctx, m, action, locators, b, nil)
		})
	default:
		rows, err = e.modifyInOrder(ctx, modifier, first, params.Len, m)
	}
	if err == nil {
		err = m.Commit(ctx)
	}
	if err != nil {
		return 0, err
	}
	return rows, nil
}

// applyRows hands rows of one action to the writer. Kinds are those of inserted rows, or nil.
func applyRows(ctx context.Context, m *write.Modification, action plan.Action, locators []int64, b *vector.Batch,
	kinds []byte) error {
	switch action {
	case plan.InsertRow:
		return m.Insert(ctx, b, kinds)
	case plan.UpdateRow:
		return m.Update(ctx, locators, b)
	}
	return m.Delete(ctx, locators, b)
}

// serially runs a plan into one sink, a batch at a time.
func (e *Engine) serially(ctx context.Context, root *plan.Output, sink vector.Sink) error {
	var mu sync.Mutex
	return e.runner.Run(ctx, root, func() vector.Sink {
		return func(b *vector.Batch) error {
			mu.Lock()
			defer mu.Unlock()
			return sink(b)
		}
	})
}

func (e *Engine) deletePartitions(ctx context.Context, bound *plan.Modify, m *write.Modification) (rows int64, err error) {
	err = e.serially(ctx, bound.Changes, func(b *vector.Batch) error {
		last := len(b.Columns) - 1
		for row := range b.Len {
			if n := b.Columns[last].Int(row); n > 0 {
				m.DeletePartition(b.Row(row)[:last])
				rows += n
			}
		}
		return nil
	})
	return rows, err
}

// changeSink takes rows that all have one action. They are lent.
type changeSink func(action plan.Action, locators []int64, rows *vector.Batch) error

// runChanges runs a plan, checks its changes and counts them.
func (e *Engine) runChanges(ctx context.Context, t *paimon.Table, bound *plan.Modify, sink changeSink) (int64, error) {
	s := &sorter{table: t, bound: bound, sink: sink, seen: roaring64.New(), taken: vector.NewBatch(bound.Row)}
	err := e.serially(ctx, bound.Changes, s.sort)
	return s.count, err
}

// sorter divides the batches of a plan by action.
type sorter struct {
	table *paimon.Table
	bound *plan.Modify
	sink  changeSink
	count int64

	seen     *roaring64.Bitmap // locators, if they can repeat
	rows     [plan.MoveRow][]int32
	locators []int64
	taken    *vector.Batch
}

func (s *sorter) sort(b *vector.Batch) error {
	locators, values := vector.Values[int64](b.Columns[1]), &vector.Batch{Len: b.Len, Columns: b.Columns[2:]}
	for action := range s.rows {
		s.rows[action] = s.rows[action][:0]
	}
	for row, action := range vector.Values[plan.Action](b.Columns[0]) {
		if action >= plan.MoveRow {
			column := s.bound.Row[action-plan.MoveRow].Name
			return fmt.Errorf("table %s: %w; delete the row and insert it anew", s.table,
				fault.Unsupportedf("changing column %q, which is %s,", column, s.table.WhyFixed(column)))
		}
		if s.bound.Repeats != plan.NoRepeats && !b.Columns[1].IsNull(row) && !s.seen.CheckedAdd(uint64(locators[row])) {
			if s.bound.Repeats == plan.RefuseRepeats {
				return s.matchedTwice(values.Row(row))
			}
			continue
		}
		s.rows[action] = append(s.rows[action], int32(row))
	}
	for action := plan.InsertRow; action <= plan.DeleteRow; action++ {
		rows, picked := s.rows[action], values
		if len(rows) == 0 {
			continue
		}
		if len(rows) < b.Len {
			s.taken.Take(values, rows)
			picked = s.taken
		}
		vector.Gather(vector.Resize(&s.locators, len(rows)), locators, rows)
		if err := s.sink(action, s.locators, picked); err != nil {
			return err
		}
		s.count += int64(len(rows))
	}
	return nil
}

func (s *sorter) matchedTwice(row []types.Value) error {
	which := "a row"
	for i, c := range keyColumns(s.table) {
		if which += ","; i == 0 {
			which = "the row with"
		}
		which += fmt.Sprintf(" %s = %s", s.bound.Row[c].Name, types.Format(s.bound.Row[c].Type, row[c]))
	}
	return fault.Invalidf("table %s: %s is matched by more than one row of the source", s.table, which)
}

func (s *Session) explainChange(ctx context.Context, tree sql.Statement, params *vector.Batch) ([]string, error) {
	switch tree := tree.(type) {
	case *sql.Insert:
		return s.explainInsert(ctx, tree, params)
	case *sql.Truncate:
		table, part, err := s.planner().Truncation(ctx, tree, params)
		if err != nil {
			return nil, err
		}
		return []string{"Truncate " + table.String() + describePart(table, part)}, nil
	}
	modifier, err := s.planner().Modifier(ctx, tree, params)
	if err != nil {
		return nil, err
	}
	bound, err := modifier.Plan(0, planner.Pending{})
	if err != nil {
		return nil, err
	}
	head := "Change " + modifier.Source().Table().String()
	if bound.Partitions {
		head = "Delete whole partitions of " + modifier.Source().Table().String()
	}
	lines, err := plan.Explain(ctx, bound.Changes)
	return plan.Nest(head, lines), err
}

func describePart(t *paimon.Table, part *planner.Overwrite) (text string) {
	for _, f := range t.Schema.PartitionFields() {
		if value, ok := part.Static[f.Name]; ok {
			text += fmt.Sprintf(", %s = %s", f.Name, types.Format(f.Type, value))
		}
	}
	if part.Dynamic {
		text += ", partitions that get rows"
	}
	return text
}
