package plan

import (
	"fmt"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/scan"
)

// Follow yields a table's changes, snapshot by snapshot, and never ends. Only filters,
// projections, unnests and limits stand above it.
type Follow struct {
	// Source is the table when the statement was planned. Its rows come first, unless After is set.
	Source   *scan.Source
	After    *int64 // the last snapshot that the client has; 0 is the one before the first
	Consumer string // if set, it is stored on running, and says where to start unless After does
	Exact    bool   // an update comes as its row before and its row after

	Read           []ScanColumn // of the table, and Kind and Snapshot
	Kind, Snapshot *expr.Column
	Predicate      *predicate.Predicate // what the filter above implies

	// KindResults and SnapshotResults are the positions of the results that are Kind and
	// Snapshot, unchanged. The row that marks a snapshot as complete is NULL in all others.
	KindResults, SnapshotResults []int
	Marks                        bool
	ReadsOtherTables             bool // through blob views or descriptors
}

// Columns implements Node.
func (f *Follow) Columns() []*expr.Column {
	return Map(f.Read, func(c ScanColumn) *expr.Column { return c.Column })
}

// Inputs implements Node.
func (*Follow) Inputs() []*Node { return nil }

// Exprs implements Node.
func (*Follow) Exprs() []*expr.Expr { return nil }

func (f *Follow) String() string {
	changes, start := "changes", "the rows of snapshot "+snapshotOf(f.Source)
	if f.Exact {
		changes = "exact changes"
	}
	if f.Consumer != "" {
		start = fmt.Sprintf("consumer %q", f.Consumer)
	}
	if f.After != nil {
		start = fmt.Sprint("snapshot ", *f.After)
	}
	return fmt.Sprintf("Follow %s: %s after %s; columns: %s", f.Source.Table(), changes, start, list(f.Columns(), (*expr.Column).String))
}

// Follow returns the node whose changes a plan yields, or nil for a plan that ends.
func (o *Output) Follow() *Follow {
	node := o.Input
	for inputs := node.Inputs(); len(inputs) == 1; inputs = node.Inputs() {
		if _, isMeasured := node.(*Analyze); isMeasured {
			return nil
		}
		node = *inputs[0]
	}
	follow, _ := node.(*Follow)
	return follow
}
