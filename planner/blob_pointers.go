package planner

import (
	"context"
	"fmt"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// A scan yields the stored bytes of a descriptor or view field: a pointer. Pointers travel
// through filters, joins, sorts and limits as they are, and are followed, with the rights of
// the statement's user, only where an expression or the result needs the value.

// keepCall takes a pointer as it is, as do expr.FollowCall and the checkCalls.
const keepCall = "as_stored"

var checkCalls = map[paimon.BlobMode]string{paimon.DescriptorBlobs: "check_descriptor", paimon.ViewBlobs: "check_view"}

// noteBlobs records how a column that a scan reads has its BLOBs.
func (b *binder) noteBlobs(column *expr.Column, source *scan.Source, field types.Field) {
	if !holdsBlob(column) {
		return
	}
	mode, options := source.BlobMode(field), source.Table().Options
	home := b.Catalog.Of(source.Table())
	if mode == paimon.ViewBlobs {
		b.viewHomes = append(b.viewHomes, home)
	}
	if mode == paimon.ViewBlobs && !options.ResolvesBlobViews() {
		return
	}
	b.descriptors[column.ID] = options.BlobAsDescriptor()
	if mode.IsPointer() {
		b.pointers[column.ID], b.homes[column.ID] = mode, home
	}
}

// asStored is a column's value for a row that is written back.
func (b *binder) asStored(column *expr.Column) expr.Expr {
	if !b.pointers[column.ID].IsPointer() {
		return column
	}
	return expr.Mapped(keepCall, column, column.Type(), func() expr.Mapper {
		return func(dst, src *vector.Vector) error { dst.Append(src); return nil }
	})
}

// followPointers makes each use of a pointer follow it.
func (b *binder) followPointers(root *plan.Output) {
	if len(b.pointers) == 0 {
		return
	}
	eachPlace(&root.Input, func(place *plan.Node) {
		switch node := (*place).(type) {
		case *plan.Project:
			b.passPointers(node.Definitions)
		case *plan.Reference:
			b.passPointers(node.Definitions)
		default:
			for _, e := range node.Exprs() {
				*e = expr.Transform(*e, b.following)
			}
		}
	})
	var followed []plan.Definition
	for i := range root.Results {
		switch result := &root.Results[i]; {
		case b.pointers[result.Column.ID] == paimon.DescriptorBlobs && result.Blob == plan.BlobDescriptor:
			result.Blob = plan.BlobPayload
		case b.pointers[result.Column.ID].IsPointer():
			value := b.following(result.Column)
			result.Column = b.newColumn(result.Column.Name, value.Type())
			followed = append(followed, plan.Definition{Column: result.Column, Expr: value})
		}
	}
	if followed != nil {
		root.Input = withColumns(root.Input, followed...)
	}
}

func (b *binder) passPointers(definitions plan.Definitions) {
	for i, d := range definitions {
		if mode := b.pointerMode(d.Expr); mode.IsPointer() {
			b.pointers[d.Column.ID], b.homes[d.Column.ID] = mode, b.homes[d.Expr.(*expr.Column).ID]
		} else {
			definitions[i].Expr = expr.Transform(d.Expr, b.following)
		}
	}
}

func (b *binder) pointerMode(e expr.Expr) paimon.BlobMode {
	if column, ok := e.(*expr.Column); ok {
		return b.pointers[column.ID]
	}
	return paimon.NoBlobs
}

// following returns what replaces e, or nil if only its arguments may change.
func (b *binder) following(e expr.Expr) expr.Expr {
	if mode := b.pointerMode(e); mode.IsPointer() {
		p, ctx := b.In(b.homes[e.(*expr.Column).ID]), context.WithoutCancel(b.ctx) // the plan outlives the call that made it
		return expr.Mapped(expr.FollowCall, e, e.Type().WithNotNull(false), func() expr.Mapper {
			f := p.newFollower(ctx)
			return func(dst, src *vector.Vector) error { return f.follow(dst, src, mode, 0) }
		})
	}
	call, ok := e.(*expr.Call)
	if !ok || len(call.Args) != 1 {
		return nil
	}
	switch mode := b.pointerMode(call.Args[0]); {
	case !mode.IsPointer():
	case call.Name == expr.FollowCall, call.Name == keepCall, call.Name == checkCalls[mode]:
		return e
	case mode == paimon.DescriptorBlobs && call.Name == "is null":
		return e
	case mode == paimon.DescriptorBlobs && call.Name == "blob_descriptor":
		return pointerBytes(call.Args[0])
	case mode == paimon.DescriptorBlobs && (call.Name == "blob_uri" || call.Name == "blob_offset"):
		return rebind(call.Name, pointerBytes(call.Args[0]))
	}
	return nil
}

func pointerBytes(pointer expr.Expr) expr.Expr {
	return expr.Mapped(keepCall, pointer, types.BytesType, func() expr.Mapper {
		return func(dst, src *vector.Vector) error { blob.AppendPointers(dst, src); return nil }
	})
}

// checkedFor is checked for a table of any catalog. A view names no catalog, so it cannot leave its own.
func (b *binder) checkedFor(t *paimon.Table, field types.Field, value expr.Expr) (expr.Expr, error) {
	c := b.Catalog.Of(t)
	for _, home := range b.viewHomes {
		if home.Name() != c.Name() && t.Schema.BlobMode(field) == paimon.ViewBlobs {
			return nil, fault.Invalidf("column %q of table %s keeps blob views, which cannot lead into catalog %q",
				field.Name, t, home.Name())
		}
	}
	return b.In(c).checked(b.ctx, t.Schema, field, value), nil
}

// checked returns what a column stores for a value of its type. A pointer must be one that
// the writer could follow.
func (p Planner) checked(ctx context.Context, schema *paimon.Schema, field types.Field, value expr.Expr) expr.Expr {
	mode := schema.BlobMode(field)
	if !mode.IsPointer() {
		return value
	}
	ctx = context.WithoutCancel(ctx)
	return expr.Mapped(checkCalls[mode], value, types.BlobType, func() expr.Mapper {
		f, followed := p.newFollower(ctx), vector.New(types.BlobType)
		return func(dst, src *vector.Vector) error {
			followed.Reset()
			for i := range src.Len {
				if src.IsNull(i) {
					dst.AppendNulls(1)
				} else {
					blob.AppendInline(dst, blob.Pointer(src.Bytes(i)))
				}
			}
			if err := f.follow(followed, dst, mode, 0); err != nil {
				return fmt.Errorf("%q keeps references: %w", field.Name, err)
			}
			return nil
		}
	})
}
