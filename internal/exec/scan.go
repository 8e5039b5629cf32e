package exec

import (
	"context"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// smallScanRows is the most stored rows that one worker reads alone. More would
// gain little, and one keeps the order the same from run to run.
const smallScanRows = 1 << 16

func runScan(ctx context.Context, node *plan.Scan, out consumer) error {
	workers := out.workers
	if rows, _ := node.Files.Rows(); rows <= smallScanRows {
		workers = 1
	}
	layout := plan.IDs(node.ReadColumns())
	return node.Files.Read(ctx, workers, func() ([]scan.Filter, vector.Sink) {
		return plan.Map(node.Filters, func(e expr.Expr) scan.Filter { return expr.Compile(e, layout) }), out.newSink()
	})
}
