package exec

import (
	"context"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// runScan leaves it to the scan to use fewer workers than it may: one, for few rows.
func runScan(ctx context.Context, node *plan.Scan, out consumer) error {
	layout := plan.IDs(node.ReadColumns())
	return node.Files.Read(ctx, out.workers, func() ([]scan.Filter, vector.Sink) {
		return plan.Map(node.Filters, func(e expr.Expr) scan.Filter { return expr.Compile(e, layout) }), out.newSink()
	})
}
