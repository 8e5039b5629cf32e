package planner

import (
	"context"
	"fmt"
	"strings"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
)

// TakeUpload returns the record that a handle names.
type TakeUpload func(ctx context.Context, handle string) (blob.Descriptor, error)

type takeUploadKey struct{}

// Writing returns the context of a statement that writes, which may follow a client's references.
func Writing(ctx context.Context, take TakeUpload) context.Context {
	return context.WithValue(ctx, takeUploadKey{}, take)
}

// referenceFunction returns the function that follows references which e calls, or "". Spark and Flink keep theirs in sys.
func referenceFunction(e *sql.Call) string {
	return expr.ReferenceFunction(strings.TrimPrefix(e.Name, "sys."))
}

func (b *binder) blobReference(name string, args []expr.Expr) (expr.Expr, error) {
	var options paimon.Options
	if b.subject != nil {
		options = b.subject.table.Options
	}
	if options.BlobNullOnFetchFailure() && name != expr.BlobFromUpload {
		return nil, fmt.Errorf("%w; set the option to false, with a hint or for the table",
			fault.Unsupportedf("%s under '%s'", name, paimon.BlobNullOnFetchFailureOption))
	}
	ctx, isDescribed, missingIsNull := b.ctx, b.describing(), options.BlobNullOnMissingFile()
	take, isWriting := ctx.Value(takeUploadKey{}).(TakeUpload)
	if b.references == nil {
		b.references = b.Catalog.Blobs()
	}
	resolver := b.references
	return expr.NewReference(name, args, func(reference []byte) (_ []byte, err error) {
		d := blob.Descriptor{Length: -1}
		switch {
		case isDescribed:
			return nil, nil
		case !isWriting:
			return nil, fault.Invalidf("%s works only while a statement writes rows, such as an INSERT", name)
		case name == expr.BlobFromUpload:
			if d, err = take(ctx, string(reference)); err != nil {
				return nil, err
			}
			return blob.Record(d), nil
		case name == expr.BlobFromPath:
			d.URI = string(reference)
		default:
			if d, err = blob.ParseDescriptor(reference); err != nil {
				return nil, err
			}
		}
		value, err := resolver.Resolve(ctx, d)
		if err != nil && missingIsNull && resolver.IsMissing(ctx, d.URI) {
			return nil, nil
		}
		return value, err
	})
}
