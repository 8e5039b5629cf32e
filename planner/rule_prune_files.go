package planner

import (
	"context"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/scan"
)

// pruneFiles gives each scan the predicate that its filters imply, and the files
// that may match it.
func pruneFiles(ctx context.Context, root *plan.Output) (err error) {
	eachNode(root, func(node plan.Node) {
		if s, ok := node.(*plan.Scan); ok && err == nil {
			s.Predicate = impliedByAll(s)
			s.Files, err = s.Source.Plan(ctx, scan.Request{Columns: fieldsOf(s.Read), Outputs: s.Outputs, Predicate: s.Predicate})
		}
	})
	return err
}

func impliedByAll(s *plan.Scan) *predicate.Predicate {
	return predicate.AllOf(plan.Map(s.Filters, func(e expr.Expr) *predicate.Predicate { return impliedPredicate(s, e) })...)
}

func impliedPredicate(s *plan.Scan, filter expr.Expr) *predicate.Predicate {
	return expr.ToPredicate(filter, func(id expr.ColumnID) (types.Field, bool) {
		if i := slices.IndexFunc(s.Read, func(c plan.ScanColumn) bool { return c.ID == id }); i >= 0 {
			return s.Read[i].Field, true
		}
		return types.Field{}, false
	})
}
