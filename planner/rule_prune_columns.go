package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
)

// pruneColumns drops the columns that nothing reads, down to the scans.
func pruneColumns(root *plan.Output) {
	needed := columnSet{}
	needed.add(asExprs(root.Columns())...)
	prune(root.Input, needed)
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
	case *plan.Follow:
		node.Read = slices.DeleteFunc(node.Read, func(c plan.ScanColumn) bool { return !needed[c.ID] })
	case *plan.Project:
		node.Definitions = slices.DeleteFunc(node.Definitions, func(d plan.Definition) bool { return !needed[d.Column.ID] })
	case *plan.Aggregate:
		node.Measures = slices.DeleteFunc(node.Measures, func(m plan.Measure) bool { return !needed[m.Column.ID] })
	case *plan.Window:
		node.Functions = slices.DeleteFunc(node.Functions, func(f plan.WindowFunction) bool { return !needed[f.Column.ID] })
	case *plan.Union:
		pruneUnion(node, needed)
	case *plan.Join:
		node.Outputs = neededOf(node, needed)
	case *plan.Unnest:
		node.Outputs = neededOf(node, needed)
	case *plan.Reference:
		node.Definitions = slices.DeleteFunc(node.Definitions, func(d plan.Definition) bool { return !needed[d.Column.ID] })
		needed.add(node.Definitions.Values()...)
	}
	for _, e := range node.Exprs() {
		needed.add(*e)
	}
	for _, input := range slices.Backward(node.Inputs()) { // a With's body says what it needs of the definition
		prune(*input, needed)
	}
}

// neededOf never returns nil, which as Outputs means all columns.
func neededOf(node plan.Node, needed columnSet) []*expr.Column {
	return slices.DeleteFunc(append([]*expr.Column{}, node.Columns()...), func(c *expr.Column) bool { return !needed[c.ID] })
}

func pruneUnion(node *plan.Union, needed columnSet) {
	for c := len(node.Header) - 1; c >= 0; c-- {
		if !needed[node.Header[c].ID] {
			node.Header = slices.Concat(node.Header[:c], node.Header[c+1:])
			for i, branch := range node.Branches {
				node.Branches[i].Values = slices.Concat(branch.Values[:c], branch.Values[c+1:])
			}
		}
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
