package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
)

// addSieves lets the keys that a join holds filter the scans that stream past them.
func (e *estimator) addSieves(j *plan.Join) {
	if j.Kind == plan.Full || !j.HoldsLeft && j.Kind != plan.Inner && j.Kind != plan.Semi {
		return // streaming rows without a match are wanted
	}
	held, streamed := j.Right, j.Left
	if j.HoldsLeft {
		held, streamed = streamed, held
	}
	for k, key := range j.Keys {
		if j.HoldsLeft {
			key.Left, key.Right = key.Right, key.Left
		}
		if key.NullsMatch {
			continue
		}
		traceToScans(key.Left, streamed, func(s *plan.Scan, column plan.ScanColumn) {
			if isFiltered(held) || e.rows(held) < e.domain(column.Column).distinct/100 {
				sieve := &plan.Sieve{Key: k, Column: column}
				j.Sieves, s.Sieves = append(j.Sieves, sieve), append(s.Sieves, sieve)
			}
		})
	}
}

// isFiltered reports whether a node may lack some of the keys of its tables.
func isFiltered(node plan.Node) bool {
	switch node := node.(type) {
	case *plan.Scan:
		return len(node.Filters) > 0
	case *plan.Project, *plan.Aggregate, *plan.Sort:
		return isFiltered(*node.Inputs()[0])
	case *plan.Join:
		return node.Kind != plan.Inner || len(node.Conditions) > 0 || isFiltered(node.Left) || isFiltered(node.Right)
	}
	return true
}

// traceToScans finds the scanned columns below node such that dropping the rows
// that have some value there drops only rows of node in which value has it too.
func traceToScans(value expr.Expr, node plan.Node, found func(*plan.Scan, plan.ScanColumn)) {
	column := plainColumn(value)
	if column == nil {
		return
	}
	through := func(definitions plan.Definitions, input plan.Node) {
		if i := slices.IndexFunc(definitions, func(d plan.Definition) bool { return d.Column.ID == column.ID }); i >= 0 {
			traceToScans(definitions[i].Expr, input, found)
		}
	}
	switch node := node.(type) {
	case *plan.Scan:
		if i := slices.IndexFunc(node.Read, func(c plan.ScanColumn) bool { return c.ID == column.ID }); i >= 0 {
			found(node, node.Read[i])
		}
	case *plan.Filter, *plan.Unnest:
		traceToScans(column, *node.Inputs()[0], found)
	case *plan.Project:
		through(node.Definitions, node.Input)
	case *plan.Aggregate:
		through(node.Keys, node.Input)
	case *plan.Union:
		if i := slices.IndexFunc(node.Header, func(c *expr.Column) bool { return c.ID == column.ID }); i >= 0 {
			for _, branch := range node.Branches {
				traceToScans(branch.Values[i], branch.Input, found)
			}
		}
	case *plan.Join:
		traceThroughJoin(column, node, found)
	}
}

func traceThroughJoin(column *expr.Column, j *plan.Join, found func(*plan.Scan, plan.ScanColumn)) {
	own, other, isLeft := j.Left, j.Right, columnsOf(j.Left).has(column.ID)
	if !isLeft {
		own, other = other, own
	}
	if j.Kind == plan.Full || !isLeft && j.Kind != plan.Inner {
		return
	}
	traceToScans(column, own, found)
	for _, key := range j.Keys {
		if !isLeft {
			key.Left, key.Right = key.Right, key.Left
		}
		if near := plainColumn(key.Left); near != nil && near.ID == column.ID && key.Left.Type().Layout() == near.Type().Layout() {
			traceToScans(key.Right, other, found)
			return
		}
	}
}

// plainColumn returns the column whose values e has, perhaps as wider integers, or nil.
func plainColumn(e expr.Expr) *expr.Column {
	if call, ok := e.(*expr.Call); ok && call.Name == "cast" {
		if from, to := call.Args[0].Type(), call.Type(); cast.SameValues(from, to) || from.IsInteger() && to.IsInteger() && from.Kind <= to.Kind {
			e = call.Args[0]
		}
	}
	column, _ := e.(*expr.Column)
	return column
}
