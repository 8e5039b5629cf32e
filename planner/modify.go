package planner

import (
	"context"
	"slices"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// Changed opens the table that a statement writes to.
func (p Planner) Changed(ctx context.Context, name sql.Name, hints []sql.Option) (*paimon.Table, error) {
	table, err := p.openToWrite(ctx, name, hints)
	if err != nil {
		return nil, err
	}
	return table, table.CheckWritable()
}

func (p Planner) openToWrite(ctx context.Context, name sql.Name, hints []sql.Option) (*paimon.Table, error) {
	// A snapshot from SET is for the tables that are read. A branch is not: the rows
	// must not go to main in its place.
	session := p.Options
	p.Options = map[string]string{}
	for _, key := range []string{paimon.BranchOption, paimon.DynamicOverwriteOption} {
		if session[key] != "" {
			p.Options[key] = session[key]
		}
	}
	table, _, err := p.open(ctx, catalog.Catalog.TableToChange, name, OptionMap(hints))
	return table, err
}

// subject is the table that a statement changes. Wherever the statement reads its
// newest rows, it reads one source.
type subject struct {
	table   *paimon.Table
	source  *scan.Source // nil until it is read
	pending Pending
}

// open returns the source to read a table from. s may be nil.
func (s *subject) open(ctx context.Context, t *paimon.Table) (_ *scan.Source, err error) {
	if s == nil || t.BranchKey() != s.table.BranchKey() || t.Options.Travels() ||
		t.System == paimon.ReadOptimized || t.IsLog() || t.Options.IsFormatTable() {
		return scan.Open(ctx, t)
	}
	if s.source == nil {
		s.source, err = scan.OpenToEdit(ctx, s.table)
	}
	return s.source, err
}

// Pending is what the earlier rows of a batch of parameters have changed.
type Pending struct {
	// Versions has a row for each change: whether it is a row of the table at present, the
	// locator of the stored row that it replaces, a locator of its own, and then Row.
	Versions *vector.Batch
	Row      []types.Field // as in plan.Modify
}

// Modifier plans a sql.Modification, or an INSERT INTO that reads its own table, on the
// same snapshots for each row of its parameters.
type Modifier struct {
	binder *binder
	stmt   sql.Statement
}

// Modifier pins the newest snapshot of the statement's table.
func (p Planner) Modifier(ctx context.Context, stmt sql.Statement, params *vector.Batch) (*Modifier, error) {
	b := p.newBinder(ctx, params)
	return &Modifier{b, stmt}, b.pinSubject(stmt)
}

func (b *binder) pinSubject(stmt sql.Statement) (err error) {
	b.subject = new(subject)
	if insert, ok := stmt.(*sql.Insert); ok {
		b.subject.table, err = b.Changed(b.ctx, insert.Table, insert.Options)
	} else {
		ref := stmt.(sql.Modification).Changed()
		b.subject.table, err = b.Changed(b.ctx, ref.Name, ref.Options)
	}
	if err == nil {
		_, err = b.subject.open(b.ctx, b.subject.table)
	}
	return err
}

// Source returns the table as the statement reads it.
func (m *Modifier) Source() *scan.Source { return m.binder.subject.source }

// Plan plans the statement for one row of parameters. The plan reads pending when it runs.
func (m *Modifier) Plan(row int, pending Pending) (*plan.Modify, error) {
	b := m.binder
	b.useParamRow(row)
	b.subject.pending = pending
	bound, err := b.modification(m.stmt)
	if err != nil {
		return nil, err
	}
	if _, isDelete := m.stmt.(*sql.Delete); isDelete && (b.params == nil || b.params.Len == 1) {
		b.deleteWholePartitions(bound)
	}
	return bound, b.optimise(bound.Changes)
}

// useParamRow prepares to bind the statement once more.
func (b *binder) useParamRow(row int) {
	b.paramRow, b.tables, b.views.bytes = row, 0, 0
	clear(b.subqueries)
}

func (b *binder) describeModification(stmt sql.Modification) error {
	if err := b.pinSubject(stmt); err != nil {
		return err
	}
	_, err := b.modification(stmt)
	return err
}

// asChanged returns a scan's rows as the earlier rows of parameters have left them.
func (b *binder) asChanged(stored *plan.Scan) plan.Node {
	if b.subject == nil || b.subject.source != stored.Source || b.subject.pending.Versions == nil {
		return stored
	}
	pending, union := b.subject.pending, &plan.Union{Header: stored.Columns()}
	fields := fieldsOf(stored.Read)
	for i, c := range stored.Read {
		stored.Read[i].Column = b.renamed(c.Column)
	}
	unchanged := plan.Branch{Values: asExprs(stored.Columns())}
	unchanged.Input = b.withoutPending(stored)

	versions := b.pendingVersions()
	changed := plan.Branch{Input: filtered(versions, []expr.Expr{versions.Header[0]})}
	for _, field := range fields {
		var value expr.Expr = expr.NewConstant(nil, field.Type.WithNotNull(false))
		if i := indexOfField(pending.Row, field); i >= 0 {
			value = versions.Header[pendingRowAt+i]
		} else if field.ID == scan.LocatorField.ID {
			value = versions.Header[pendingRowAt-1]
		}
		changed.Values = append(changed.Values, value)
	}
	union.Branches = []plan.Branch{unchanged, changed}
	return union
}

// pendingRowAt is where Row starts among the columns of Pending.Versions.
const pendingRowAt = 3

func (b *binder) pendingVersions() *plan.Values {
	pending := b.subject.pending
	names := append([]string{"present", "replaced", scan.LocatorField.Name}, types.Names(pending.Row)...)
	values := &plan.Values{Rows: pending.Versions}
	for i, column := range pending.Versions.Columns {
		values.Header = append(values.Header, b.newColumn(names[i], column.Type))
	}
	return values
}

// withoutPending drops the stored rows that have a newer version: by key, or else by locator.
func (b *binder) withoutPending(stored *plan.Scan) plan.Node {
	column := func(field types.Field) *expr.Column {
		if indexOfField(fieldsOf(stored.Read), field) < 0 {
			stored.Read = append(stored.Read, plan.ScanColumn{Column: b.newColumn(field.Name, field.Type), Field: field})
			stored.Outputs++
		}
		return stored.Read[indexOfField(fieldsOf(stored.Read), field)].Column
	}
	versions := b.pendingVersions()
	j := &plan.Join{Kind: plan.Anti, Left: stored, Right: versions}
	for i, field := range b.subject.pending.Row {
		if slices.Contains(b.subject.table.Schema.PrimaryKeys, field.Name) {
			j.Conditions = append(j.Conditions, rebind("=", column(field), versions.Header[pendingRowAt+i]))
		}
	}
	if j.Conditions == nil {
		j.Conditions = []expr.Expr{rebind("=", column(scan.LocatorField), versions.Header[1])}
	}
	return j
}

func indexOfField(fields []types.Field, field types.Field) int {
	return slices.IndexFunc(fields, func(f types.Field) bool { return f.ID == field.ID })
}

// deleteWholePartitions makes a DELETE whose condition reads only partition columns
// count the rows of those partitions, which manifests can often answer.
func (b *binder) deleteWholePartitions(m *plan.Modify) {
	rows := m.Changes.Input.(*plan.Project).Input
	var conjuncts []expr.Expr
	input := rows
	if filter, ok := rows.(*plan.Filter); ok {
		input, conjuncts = filter.Input, filter.Conjuncts
	}
	table, ok := input.(*plan.Scan)
	if !ok || b.subject.table.Options.DeletesByRecords() {
		return
	}
	var keys []*expr.Column
	for _, field := range b.subject.table.Schema.PartitionFields() {
		if field.Type.IsFloating() { // 0.0 and -0.0 are one group, but two partitions
			return
		}
		keys = append(keys, table.Read[indexOfField(fieldsOf(table.Read), field)].Column)
	}
	isPartition := columnSet{}
	isPartition.add(asExprs(keys)...)
	if slices.ContainsFunc(conjuncts, func(e expr.Expr) bool { return !isPartition.covers(e) || expr.Volatile(e) }) {
		return
	}
	count := plan.Measure{Column: b.newColumn("rows", types.BigIntType), Call: must(expr.NewAggregate("count"))}
	counts := &plan.Aggregate{Unary: plan.Unary{Input: rows}, Keys: passing(keys), Measures: []plan.Measure{count}}
	m.Partitions, m.Changes = true, &plan.Output{Unary: plan.Unary{Input: counts}}
	for _, c := range counts.Columns() {
		m.Changes.Results = append(m.Changes.Results, plan.Result{Name: c.Name, Column: c})
	}
}
