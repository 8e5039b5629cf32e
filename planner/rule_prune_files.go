package planner

import (
	"context"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/scan"
)

// pruneFiles gives each scan the predicate that its filters imply, and the files
// that may match it.
func pruneFiles(ctx context.Context, root *plan.Output) error {
	return visit(&root.Input, func(node *plan.Node) (err error) {
		s, ok := (*node).(*plan.Scan)
		if !ok {
			return nil
		}
		s.Predicate = impliedPredicate(s)
		s.Files, err = s.Source.Plan(ctx, scan.Request{
			Columns:   plan.Map(s.Read, func(c plan.ScanColumn) types.Field { return c.Field }),
			Outputs:   s.Outputs,
			Predicate: s.Predicate,
		})
		return err
	})
}

func impliedPredicate(s *plan.Scan) *predicate.Predicate {
	fields := map[expr.ColumnID]types.Field{}
	for _, c := range s.Read {
		fields[c.ID] = c.Field
	}
	field := func(id expr.ColumnID) (types.Field, bool) {
		f, ok := fields[id]
		return f, ok
	}
	implied := plan.Map(s.Filters, func(e expr.Expr) *predicate.Predicate { return expr.ToPredicate(e, field) })
	return predicate.AllOf(implied...)
}
