package planner

import (
	"fmt"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

func (b *exprBinder) interval(e *sql.Interval) (expr.Expr, error) {
	count, err := b.expr(e.Value)
	if err != nil {
		return nil, err
	}
	interval, err := expr.Interval(count, e.Unit)
	return interval, at(e, err)
}

// scalar binds a function that is neither an aggregate nor over a window.
func (b *exprBinder) scalar(e *sql.Call) (expr.Expr, error) {
	args, err := b.list(e.Args)
	if err != nil {
		return nil, err
	}
	if name := referenceFunction(e); name != "" {
		value, err := b.blobReference(name, args)
		return value, at(e, err)
	}
	if (e.Name == "variant_get" || e.Name == "try_variant_get") && len(args) == 3 {
		value, err := typedVariantGet(e, args)
		return value, at(e, err)
	}
	if e.Name == "blob_view" || e.Name == "sys.blob_view" {
		view, err := b.blobView(args)
		return view, at(e, err)
	}
	context := expr.Context{Now: b.began, Catalog: b.Catalog.Name(), Database: b.Database, BlobURL: b.BlobURL}
	call, err := context.NewCall(e.Name, args...)
	return call, at(e, err)
}

// typedVariantGet binds the form whose last argument names a type, which only the parser can read.
func typedVariantGet(e *sql.Call, args []expr.Expr) (expr.Expr, error) {
	name, ok := e.Args[2].(*sql.Literal)
	if !ok || name.Kind != sql.StringLiteral {
		return nil, fault.Invalidf("the type in %s must be a text literal", e.Name)
	}
	var t *types.Type
	written, err := sql.ParseType(name.Text)
	if err == nil {
		t, err = castDefaults.resolve(written)
	}
	if err != nil {
		return nil, fmt.Errorf("the type in %s: %w", e.Name, err)
	}
	value, err := expr.NewCall(e.Name, args[:2]...)
	if err != nil {
		return nil, err
	}
	return expr.VariantAs(value, t, e.Name == "try_variant_get")
}
