package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
)

// answerFromMetadata computes count(*), min and max from manifests instead of rows,
// where those are exact and the filters and keys read only partition columns.
func (b *binder) answerFromMetadata(node plan.Node) plan.Node {
	aggregate, ok := node.(*plan.Aggregate)
	if !ok {
		return node
	}
	table, ok := aggregate.Input.(*plan.Scan)
	if !ok || len(table.Sieves) > 0 {
		return node
	}
	partitions, isPartition := []plan.ScanColumn(nil), columnSet{}
	for _, column := range table.Read {
		if table.Source.IsPartition(column.Field) {
			partitions, isPartition[column.ID] = append(partitions, column), true
		}
	}
	needsRows := func(e expr.Expr) bool { return !isPartition.covers(e) || expr.Volatile(e) }
	if slices.ContainsFunc(slices.Concat(table.Filters, aggregate.Keys.Values()), needsRows) {
		return node
	}
	var bounded []plan.ScanColumn // of each measure that needs bounds
	for _, m := range aggregate.Measures {
		if countsRows(m) || isExtreme(m) && !needsRows(m.Call.Args[0]) {
			continue
		}
		i := slices.IndexFunc(table.Read, func(c plan.ScanColumn) bool { return isExtreme(m) && expr.Equal(c.Column, m.Call.Args[0]) })
		if i < 0 {
			return node
		}
		bounded = append(bounded, table.Read[i])
	}
	rows := table.Files.Summary(fieldsOf(partitions), fieldsOf(bounded))
	if rows == nil {
		return node
	}
	summary := &plan.Values{Header: plan.Map(partitions, func(c plan.ScanColumn) *expr.Column { return c.Column }), Rows: rows}
	for _, column := range slices.Concat(bounded, bounded) {
		summary.Header = append(summary.Header, b.newColumn(column.Name, column.Type().WithNotNull(false)))
	}
	summary.Header = append(summary.Header, b.newColumn("rows", types.BigIntType))
	aggregate.Input = filtered(summary, table.Filters)
	return b.overSummary(aggregate, summary.Header[len(partitions):], needsRows)
}

func countsRows(m plan.Measure) bool { return m.Call.Name == "count" && len(m.Call.Args) == 0 }

func isExtreme(m plan.Measure) bool {
	return (m.Call.Name == "min" || m.Call.Name == "max") && len(m.Call.Args) == 1
}

func fieldsOf(columns []plan.ScanColumn) []types.Field {
	return plan.Map(columns, func(c plan.ScanColumn) types.Field { return c.Field })
}

// overSummary makes the measures read a summary's columns: the least values, the
// greatest values and the number of rows.
func (b *binder) overSummary(aggregate *plan.Aggregate, columns []*expr.Column, needsRows func(expr.Expr) bool) plan.Node {
	result := &plan.Project{Unary: plan.Unary{Input: aggregate}, Definitions: passing(aggregate.Columns())}
	count, bound := columns[len(columns)-1], 0
	for i, m := range aggregate.Measures {
		switch {
		case countsRows(m):
			sum := b.newColumn(m.Column.Name, types.BigIntType)
			aggregate.Measures[i] = plan.Measure{Column: sum, Call: must(expr.NewAggregate("sum", count))}
			result.Definitions[len(aggregate.Keys)+i].Expr = rebind("coalesce", sum, expr.NewConstant(int64(0), types.BigIntType))
		case needsRows(m.Call.Args[0]):
			aggregate.Measures[i].Call = must(expr.NewAggregate(m.Call.Name, columns[bound+len(columns)/2*types.Bit(m.Call.Name == "max")]))
			bound++
		}
	}
	return result
}
