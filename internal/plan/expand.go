package plan

import (
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/types"
)

// Expand repeats each row once for each of its sets, so that one Aggregate can
// group in several ways. It adds Keys, which have new ids and are NULL in the
// sets that lack them, and the number of the set.
type Expand struct {
	Unary
	Keys Definitions
	Sets [][]int      // ascending positions in Keys
	Set  *expr.Column // an INT that counts from 0
}

// Columns implements Node.
func (e *Expand) Columns() []*expr.Column {
	return slices.Concat(e.Input.Columns(), e.Keys.Columns(), []*expr.Column{e.Set})
}

// Exprs implements Node.
func (e *Expand) Exprs() []*expr.Expr { return e.Keys.pointers() }

func (e *Expand) String() string {
	return fmt.Sprintf("Expand: %d sets of %s", len(e.Sets), list(e.Keys.Values(), expr.Expr.String))
}

// IfEmpty yields the rows of its input or, if that has none, Rows: the totals of
// the empty grouping sets. No filter may move below it.
type IfEmpty struct {
	Unary
	Rows []map[expr.ColumnID]types.Value // a column without a value is NULL
}

func (*IfEmpty) String() string { return "If empty: totals" }
