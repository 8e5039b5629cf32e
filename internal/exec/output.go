package exec

import (
	"context"
	"slices"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/vector"
)

// payloadBytes is the most payload in a batch of several rows.
const payloadBytes = 2 << 20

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
			resolver := r.newBlobResolver(node.Results)
			resolvers = append(resolvers, resolver)
			return func(b *vector.Batch) error { return resolver.push(ctx, b, next) }
		})
	}
	results := plan.Map(node.Columns(), func(c *expr.Column) plan.Definition { return plan.Definition{Column: c, Expr: c} })
	return r.project(ctx, &plan.Project{Unary: node.Unary, Definitions: results}, out)
}

// blobResolver turns references into payloads or descriptors for one worker.
type blobResolver struct {
	results  []plan.Result
	loader   *blob.Loader
	memory   *memory.Reservation
	resolved []*vector.Vector // by column
	batch    vector.Batch
}

func (r Runner) newBlobResolver(results []plan.Result) *blobResolver {
	return &blobResolver{
		results:  results,
		loader:   blob.NewLoader(r.FS),
		memory:   r.Budget.Reserve("reading a BLOB"),
		resolved: make([]*vector.Vector, len(results)),
	}
}

func (r *blobResolver) close() {
	r.loader.Close()
	r.memory.Release()
}

func (r *blobResolver) push(ctx context.Context, b *vector.Batch, next vector.Sink) error {
	for from := 0; from < b.Len; {
		if err := ctx.Err(); err != nil {
			return err
		}
		to, size := r.cut(b, from)
		if err := r.memory.Resize(size); err != nil {
			return err
		}
		if err := r.resolve(ctx, b.Slice(from, to)); err != nil {
			return err
		}
		if err := next(&r.batch); err != nil {
			return err
		}
		if size > payloadBytes {
			clear(r.resolved) // the next reservation may not cover these buffers
		}
		from = to
	}
	return nil
}

// cut returns the end of the rows from from on that are loaded together, and the
// size of their payloads.
func (r *blobResolver) cut(b *vector.Batch, from int) (to int, size int64) {
	for to = from; to < b.Len; to++ {
		var row int64
		for i, column := range b.Columns {
			if r.results[i].Blob == plan.BlobPayload {
				row += blob.RowPayloadSize(column, to)
			}
		}
		if to > from && size+row > payloadBytes {
			break
		}
		size += row
	}
	return to, size
}

// resolve makes r.batch the rows of b in their final form.
func (r *blobResolver) resolve(ctx context.Context, b *vector.Batch) (err error) {
	r.batch.Len, r.batch.Columns = b.Len, append(r.batch.Columns[:0], b.Columns...)
	for i, result := range r.results {
		if result.Blob == plan.BlobReference {
			continue
		}
		if r.resolved[i] == nil {
			r.resolved[i] = vector.New(result.Column.Type())
		}
		dst := r.resolved[i]
		dst.Reset()
		if result.Blob == plan.BlobPayload {
			err = r.loader.LoadNested(ctx, dst, b.Columns[i])
		} else {
			err = blob.Convert(dst, b.Columns[i], blob.Describe)
		}
		if err != nil {
			return err
		}
		r.batch.Columns[i] = dst
	}
	return nil
}
