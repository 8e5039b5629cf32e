package planner

import (
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
)

// mostReaders bounds the terms of a filter that is made of those of a With's readers.
const mostReaders = 32

// wantedByReaders returns conjuncts over a With's definition that hold for every row that
// some reader's filter passes. Each reads one column, so that it can sink on its own.
func wantedByReaders(with *plan.With) (wanted []expr.Expr) {
	readers, tests := 0, map[expr.ColumnID][]expr.Expr{}
	eachNode(with.Body, func(node plan.Node) {
		if reference, ok := node.(*plan.Reference); ok && reference.With == with {
			readers++
		}
		if filter, ok := node.(*plan.Filter); ok {
			if reference, ok := filter.Input.(*plan.Reference); ok && reference.With == with {
				for id, test := range testsByColumn(filter.Conjuncts, reference.Definitions) {
					tests[id] = append(tests[id], test)
				}
			}
		}
	})
	for _, column := range with.Definition.Columns() {
		if all := tests[column.ID]; len(all) == readers && readers > 0 && readers <= mostReaders {
			either := all[0]
			for i, test := range all {
				if slices.IndexFunc(all, func(e expr.Expr) bool { return expr.Equal(e, test) }) == i && i > 0 {
					either = rebind("or", either, test)
				}
			}
			wanted = append(wanted, either)
		}
	}
	return wanted
}

// testsByColumn restates the conjuncts that read one column and cannot fail, as one test for each.
func testsByColumn(conjuncts []expr.Expr, definitions plan.Definitions) map[expr.ColumnID]expr.Expr {
	restated, _ := restate(slices.DeleteFunc(slices.Clone(conjuncts), expr.CanFail), definitions)
	tests := map[expr.ColumnID]expr.Expr{}
	for _, test := range restated {
		if ids := slices.Compact(expr.Columns(test)); len(ids) == 1 {
			if earlier := tests[ids[0]]; earlier != nil {
				test = rebind("and", earlier, test)
			}
			tests[ids[0]] = test
		}
	}
	return tests
}
