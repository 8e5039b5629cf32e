package planner

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Overwrite is the part of a table that INSERT OVERWRITE or TRUNCATE replaces.
type Overwrite struct {
	Static  map[string]types.Value // by partition column
	Dynamic bool                   // only partitions that get rows
}

// Truncation returns the table of a TRUNCATE, and the part of it to empty.
func (p Planner) Truncation(ctx context.Context, stmt *sql.Truncate, params *vector.Batch) (
	*paimon.Table, *Overwrite, error,
) {
	b := p.newBinder(ctx, params)
	t, err := b.truncation(stmt)
	if err != nil {
		return nil, nil, err
	}
	part, err := b.overwrite(stmt, t)
	return t.table, part, err
}

func (b *binder) truncation(stmt *sql.Truncate) (t target, err error) {
	if t.table, err = b.Changed(b.ctx, stmt.Table, nil); err != nil {
		return t, err
	}
	if err := t.adoptPartition(stmt.Partition); err != nil {
		return t, err
	}
	_, err = b.staticValues(t)
	return t, err
}

// adoptPartition notes the columns that PARTITION gives values to.
func (t *target) adoptPartition(written []sql.PartitionValue) error {
	schema, seen := t.table.Schema, map[int]bool{}
	t.static = map[int]sql.Expr{}
	for _, entry := range written {
		i, err := findField(schema.Fields, entry.Column)
		switch {
		case err != nil:
			return err
		case !slices.Contains(schema.PartitionKeys, schema.Fields[i].Name):
			return invalid(entry.Column, "%q is not a partition column of %s", entry.Column.Name, t.table)
		case seen[i]:
			return invalid(entry.Column, "column %q is listed twice", entry.Column.Name)
		}
		if seen[i] = true; entry.Value != nil {
			t.static[i] = entry.Value
		}
	}
	return nil
}

// staticValues binds the values of PARTITION, by the positions of their columns.
func (b *binder) staticValues(t target) (_ map[int]expr.Expr, err error) {
	values := map[int]expr.Expr{}
	for i, field := range t.table.Schema.Fields {
		if written := t.static[i]; written != nil {
			if values[i], err = b.valueFor(field, b.in(&scope{}, "PARTITION"), written); err != nil {
				return nil, err
			}
			if b.holdsDeferred(values[i]) || expr.Volatile(values[i]) {
				return nil, invalid(written, "a value of PARTITION must be a constant")
			}
		}
	}
	return values, nil
}

// overwrite returns the partitions that have the static values.
func (b *binder) overwrite(stmt sql.Node, t target) (*Overwrite, error) {
	if b.params != nil && b.params.Len > 1 {
		return nil, unsupported(stmt, "replacing rows once for each of several rows of parameters")
	}
	values, err := b.staticValues(t)
	if err != nil {
		return nil, err
	}
	part := &Overwrite{Static: map[string]types.Value{}}
	for i, value := range values {
		if part.Static[t.table.Schema.Fields[i].Name], err = expr.Value(value); err != nil {
			return nil, at(t.static[i], err)
		}
	}
	return part, nil
}
