package planner

import (
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// describing reports whether the plan is only for its types, and will not run.
func (b *binder) describing() bool { return b.inferred != nil }

func (b *binder) param(p *sql.Param) expr.Expr {
	switch {
	case b.untypedAsNull && paramType(b.inferred[p.Index]).IsText():
		return null
	case b.describing():
		return expr.NewParam(p.Index)
	case b.paramColumns != nil:
		return b.paramColumns[p.Index]
	}
	column := b.params.Columns[p.Index]
	if column.IsNull(b.paramRow) {
		// A client gives NULL any type, so the type must not decide anything.
		return null
	}
	return expr.NewConstant(column.Value(b.paramRow), column.Type)
}

// infer notes the types that the parameters among exprs were given. The first
// use of a parameter decides.
func (b *binder) infer(exprs ...expr.Expr) {
	if len(b.inferred) == 0 {
		return
	}
	for _, e := range exprs {
		expr.Walk(e, func(e expr.Expr) bool {
			if p, ok := e.(*expr.Param); ok && p.Typed() && b.inferred[p.Index] == nil {
				b.inferred[p.Index] = p.Type()
			}
			return true
		})
	}
}

// paramType is what a client is told for an inferred type, which may be nil.
func paramType(inferred *types.Type) *types.Type {
	if inferred == nil || inferred.Kind == types.Null {
		return types.StringType
	}
	return concrete(inferred).WithNotNull(false)
}

// constant binds a clause that needs a constant of a type. It gives nil for NULL,
// and for a parameter while the statement is described.
func (b *binder) constant(e sql.Expr, clause string, t *types.Type) (types.Value, error) {
	bound, err := b.in(&scope{}, clause).bind(e)
	if err != nil {
		return nil, err
	}
	if bound, err = expr.Cast(bound, t, false); err != nil {
		return nil, at(e, err)
	}
	b.infer(bound)
	if _, constant := expr.Fold(bound).(*expr.Constant); !constant && b.describing() {
		return nil, nil
	}
	value, err := expr.Value(bound)
	return value, at(e, err)
}

// integer binds a constant count. It is not known where constant gives nil.
func (b *binder) integer(e sql.Expr, clause string) (n int64, known bool, err error) {
	value, err := b.constant(e, clause, types.BigIntType)
	if value == nil || err != nil {
		return 0, false, err
	}
	if n = value.(int64); n < 0 {
		return 0, false, invalid(e, "%s must not be negative", clause)
	}
	return n, true, nil
}
