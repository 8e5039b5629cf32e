package planner

import (
	"context"
	"iter"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// Insertion is a planned INSERT.
type Insertion struct {
	Table     *paimon.Table
	Overwrite *Overwrite // nil for INSERT INTO
	// Rows are the plans that between them yield the rows for all rows of parameters. Each
	// yields every column of the table, in its order, for the writer to cast, and all read the same snapshots.
	Rows iter.Seq2[*plan.Output, error]
	// Read is the table as the statement reads it, or nil if it does not.
	Read *scan.Source
}

// Insert plans an INSERT.
func (p Planner) Insert(ctx context.Context, stmt *sql.Insert, params *vector.Batch) (*Insertion, error) {
	b := p.newBinder(ctx, params)
	target, err := b.target(stmt)
	if err != nil {
		return nil, err
	}
	return b.insertion(stmt, target)
}

// Fill plans the insertion of a query's rows into a table that is new.
func (p Planner) Fill(ctx context.Context, table *paimon.Table, q *sql.Query, params *vector.Batch) (*Insertion, error) {
	t := target{table: table}
	if err := t.list(nil); err != nil {
		return nil, err
	}
	return p.newBinder(ctx, params).insertion(&sql.Insert{Source: q}, t)
}

func (b *binder) insertion(stmt *sql.Insert, target target) (_ *Insertion, err error) {
	params := b.params
	b.subject = &subject{table: target.table}
	in := &Insertion{Table: target.table}
	if stmt.Overwrite {
		if in.Overwrite, err = b.overwrite(stmt, target); err != nil {
			return nil, err
		}
		namesOne := len(target.static) == len(in.Table.Schema.PartitionKeys)
		in.Overwrite.Dynamic = in.Table.Options.DynamicOverwrite() && !namesOne
	}
	planRow := func(row int) (*plan.Output, error) {
		b.useParamRow(row)
		root, err := b.insert(target, stmt.Source)
		if err == nil {
			err = b.optimise(root)
		}
		return root, err
	}
	first, isAll := b.insertParamRows(target, stmt.Source)
	if !isAll {
		if first, err = planRow(0); err != nil {
			return nil, err
		}
	}
	in.Read, in.Rows = b.subject.source, func(yield func(*plan.Output, error) bool) {
		more := yield(first, nil) && !isAll && params != nil
		for row := 1; more && row < params.Len; row++ {
			more = yield(planRow(row))
		}
	}
	return in, nil
}
