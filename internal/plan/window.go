package plan

import (
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/expr"
)

// Window adds to each row the values of functions over the ordered rows of its
// partition. It sorts its input itself. A filter may move below it only if it
// keeps or drops whole partitions.
type Window struct {
	Unary
	PartitionBy []expr.Expr
	OrderBy     []SortKey
	Functions   []WindowFunction
}

// WindowFunction is a column that a Window computes.
type WindowFunction struct {
	Column *expr.Column
	Call   *expr.WindowCall
	Frame  Frame
}

// Frame is the rows that a window function sees from each row.
type Frame struct {
	// Peers makes the bounds count groups of rows that sort alike, not rows.
	Peers      bool
	Start, End Bound
}

// Bound is the first or last row of a Frame.
type Bound struct {
	Unbounded bool
	Offset    int64 // from the current row; negative if it precedes
	// Key and Limit are set for RANGE with an offset, and are of one type: the
	// frame reaches the rows whose Key is the current row's Limit.
	Key, Limit expr.Expr
}

// Columns implements Node.
func (w *Window) Columns() []*expr.Column {
	return slices.Concat(w.Input.Columns(), Map(w.Functions, func(f WindowFunction) *expr.Column { return f.Column }))
}

// Exprs implements Node.
func (w *Window) Exprs() []*expr.Expr {
	exprs := pointers(w.PartitionBy)
	for i := range w.OrderBy {
		exprs = append(exprs, &w.OrderBy[i].Expr)
	}
	for i := range w.Functions {
		exprs = append(exprs, w.Functions[i].Exprs()...)
	}
	return exprs
}

// Exprs point to the function's arguments and to the expressions of its frame.
func (f *WindowFunction) Exprs() []*expr.Expr {
	exprs := pointers(f.Call.Args())
	for _, bound := range []*Bound{&f.Frame.Start, &f.Frame.End} {
		if bound.Key != nil {
			exprs = append(exprs, &bound.Key, &bound.Limit)
		}
	}
	return exprs
}

func (w *Window) String() string {
	text := "Window: " + list(w.Functions, WindowFunction.String)
	if len(w.PartitionBy) > 0 {
		text += " by " + list(w.PartitionBy, expr.Expr.String)
	}
	if len(w.OrderBy) > 0 {
		text += " in order of " + list(w.OrderBy, SortKey.String)
	}
	return text
}

func (f WindowFunction) String() string {
	if !f.Call.Framed() {
		return f.Call.String()
	}
	unit := "rows"
	if f.Frame.Peers {
		unit = "peers"
	}
	return fmt.Sprintf("%s over %s [%s, %s]", f.Call, unit, f.Frame.Start.spell("start"), f.Frame.End.spell("end"))
}

func (b Bound) spell(edge string) string {
	switch {
	case b.Unbounded:
		return edge
	case b.Key != nil:
		return b.Limit.String()
	}
	return fmt.Sprint(b.Offset)
}
