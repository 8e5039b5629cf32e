package planner

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
)

// pruneColumns drops the columns that nothing reads, down to the scans.
func pruneColumns(_ context.Context, root *plan.Output) error {
	needed := columnSet{}
	needed.add(asExprs(root.Columns())...)
	prune(root.Input, needed)
	return nil
}

type columnSet map[expr.ColumnID]bool

func (s columnSet) has(id expr.ColumnID) bool { return s[id] }

func (s columnSet) add(exprs ...expr.Expr) {
	for _, id := range expr.Columns(exprs...) {
		s[id] = true
	}
}

// prune narrows node to what is read above it. As ids are unique in a plan, one
// set serves for all nodes; it grows on the way down.
func prune(node plan.Node, needed columnSet) {
	switch node := node.(type) {
	case *plan.Scan:
		pruneScan(node, needed)
		return
	case *plan.Project:
		node.Definitions = slices.DeleteFunc(node.Definitions, func(d plan.Definition) bool { return !needed[d.Column.ID] })
	case *plan.Aggregate:
		node.Measures = slices.DeleteFunc(node.Measures, func(m plan.Measure) bool { return !needed[m.Column.ID] })
	}
	for _, e := range node.Exprs() {
		needed.add(*e)
	}
	for _, input := range node.Inputs() {
		prune(*input, needed)
	}
}

func pruneScan(node *plan.Scan, needed columnSet) {
	filtered := columnSet{}
	filtered.add(node.Filters...)
	var outputs, others []plan.ScanColumn
	for _, c := range node.Read {
		if needed[c.ID] {
			outputs = append(outputs, c)
		} else if filtered[c.ID] {
			others = append(others, c)
		}
	}
	node.Read, node.Outputs = append(outputs, others...), len(outputs)
}
