package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// countFromMetadata answers count(*) of a whole table from its manifests, where
// they hold the exact number.
func countFromMetadata(node plan.Node) plan.Node {
	aggregate, ok := node.(*plan.Aggregate)
	if !ok || len(aggregate.Keys) > 0 || slices.ContainsFunc(aggregate.Measures, needsRows) {
		return node
	}
	table, ok := aggregate.Input.(*plan.Scan)
	if !ok || len(table.Filters) > 0 {
		return node
	}
	count, exact := table.Files.Rows()
	if !exact {
		return node
	}
	rows := vector.NewBatch(plan.Fields(node.Columns()))
	rows.AppendValues(slices.Repeat([]types.Value{count}, len(rows.Columns))...)
	return &plan.Values{Header: node.Columns(), Rows: rows}
}

func needsRows(m plan.Measure) bool { return m.Call.Name != "count" || len(m.Call.Args) > 0 }
