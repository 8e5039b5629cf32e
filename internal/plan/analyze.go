package plan

import (
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/types"
)

// Analyze runs a whole plan, drops its rows, and yields its lines in EXPLAIN, each
// with what that operator did.
type Analyze struct {
	Unary
	Line *expr.Column
}

// Analyzed returns the plan of EXPLAIN ANALYZE, whose one column has the given name.
func Analyzed(root *Output, name string) *Output {
	node := &Analyze{Unary{root}, expr.NewColumn(0, name, types.StringType)}
	return &Output{Unary: Unary{node}, Results: []Result{{Name: name, Column: node.Line}}}
}

// Columns implements Node.
func (a *Analyze) Columns() []*expr.Column { return []*expr.Column{a.Line} }

func (*Analyze) String() string { return "Analyze" }
