package exec

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// payloadBytes is the most payload in a batch of several rows: with its other columns
// it should fit one message of 2 MiB.
const payloadBytes = 2<<20 - 64<<10

// output puts columns in the result's order and resolves its BLOB references.
func (r Runner) output(ctx context.Context, node *plan.Output, out consumer) error {
	if slices.ContainsFunc(node.Results, func(result plan.Result) bool { return result.Blob != plan.BlobReference }) {
		var resolvers []*blobResolver
		defer func() {
			for _, resolver := range resolvers {
				resolver.close()
			}
		}()
		out = out.after(func(next vector.Sink) vector.Sink {
			resolver := r.newBlobResolver(ctx, node.Results, next)
			resolvers = append(resolvers, resolver)
			if wantsPreviews(ctx) {
				return resolver.pushPreviews
			}
			return resolver.push
		})
	}
	results := plan.Map(node.Columns(), func(c *expr.Column) plan.Definition { return plan.Definition{Column: c, Expr: c} })
	return r.project(ctx, &plan.Project{Unary: node.Unary, Definitions: results}, out)
}

// blobResolver turns references into payloads or descriptors for one worker.
type blobResolver struct {
	ctx      context.Context
	results  []plan.Result
	loader   *blob.Loader
	memory   *memory.Reservation
	next     vector.Sink
	slices   blob.Prefetcher[*resolvedRows]
	reserved int64 // for each slice that may be under way
}

// resolvedRows is a slice of a batch in its final form.
type resolvedRows struct {
	vector.Batch
	resolved []*vector.Vector // by column
}

func (r Runner) newBlobResolver(ctx context.Context, results []plan.Result, next vector.Sink) *blobResolver {
	resolver := &blobResolver{
		ctx: ctx, results: results, loader: r.payloads.Loader, memory: r.Budget.Reserve("reading a BLOB"), next: next,
	}
	// All workers together prefetch into an eighth of the free memory at most.
	spare := (r.Budget.Limit() - r.Budget.Used()) / 8 / int64(r.Workers)
	resolver.slices.Depth = int(min(max(1, spare/payloadBytes), blob.MaxDepth))
	resolver.slices.NewSlot = resolver.newSlot
	return resolver
}

func (r *blobResolver) newSlot() *resolvedRows {
	return &resolvedRows{resolved: make([]*vector.Vector, len(r.results))}
}

func (r *blobResolver) close() { r.memory.Release() }

func (r *blobResolver) push(b *vector.Batch) error {
	var payloads []*vector.Vector
	for i, result := range r.results {
		if result.Blob == plan.BlobPayload {
			payloads = append(payloads, b.Columns[i])
		}
	}
	var err error
	for from := 0; from < b.Len && err == nil; {
		to, size := blob.Cut(payloads, from, b.Len, payloadBytes)
		if size > payloadBytes {
			err = r.pushLarge(b.Slice(from, to), size)
		} else {
			err = r.pushSmall(b.Slice(from, to), size, to == b.Len && from == 0)
		}
		from = to
	}
	return cmp.Or(err, r.slices.Finish()) // b is only lent
}

// pushSmall sends rows after those before them, perhaps in a later call.
func (r *blobResolver) pushSmall(rows *vector.Batch, size int64, alone bool) error {
	if !alone {
		size *= int64(r.slices.Depth)
	}
	if size > r.reserved {
		if err := r.memory.Resize(size); err != nil {
			return err
		}
		r.reserved = size
	}
	return r.slices.Add(
		func(slot *resolvedRows) error { return r.resolve(slot, rows) },
		func(slot *resolvedRows) error { return r.next(&slot.Batch) })
}

// pushLarge sends one row, and keeps no buffer of its size.
func (r *blobResolver) pushLarge(row *vector.Batch, size int64) error {
	if err := cmp.Or(r.slices.Finish(), messageLimitOf(r.ctx).Check(size)); err != nil {
		return err
	}
	if err := r.memory.Grow(size); err != nil {
		return fmt.Errorf("%w, or %s", err, descriptorRoute)
	}
	slot := r.newSlot()
	if err := r.resolve(slot, row); err != nil {
		return err
	}
	return cmp.Or(r.next(&slot.Batch), r.memory.Resize(r.reserved))
}

// resolve makes slot the rows of b in their final form.
func (r *blobResolver) resolve(slot *resolvedRows, b *vector.Batch) (err error) {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	slot.Batch = vector.Batch{Len: b.Len, Columns: append(slot.Columns[:0], b.Columns...)}
	for i, result := range r.results {
		if result.Blob == plan.BlobReference {
			continue
		}
		if slot.resolved[i] == nil {
			slot.resolved[i] = vector.New(result.Column.Type())
		}
		dst := slot.resolved[i]
		dst.Reset()
		switch {
		case result.Blob == plan.BlobDescriptor:
			err = blob.Convert(dst, b.Columns[i], blob.Describe)
		case wantsPreviews(r.ctx):
			err = blob.Convert(dst, b.Columns[i], r.preview)
		default:
			err = r.loader.LoadNested(r.ctx, dst, b.Columns[i])
			if !dst.Type.IsNested() && (slot.Movable == nil || len(dst.Data) > len(slot.Movable.Data)) {
				slot.Movable = dst
			}
		}
		if err != nil {
			return err
		}
		slot.Columns[i] = dst
	}
	return nil
}
