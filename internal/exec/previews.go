package exec

import (
	"cmp"
	"context"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/vector"
)

type previewsKey struct{}

// WithBlobPreviews has a run give a preview in place of each payload; see blob.ParsePreview.
func WithBlobPreviews(ctx context.Context) context.Context {
	return context.WithValue(ctx, previewsKey{}, true)
}

func wantsPreviews(ctx context.Context) bool { return ctx.Value(previewsKey{}) != nil }

// pushPreviews cuts a batch by its rows, since the payloads' sizes do not count.
func (r *blobResolver) pushPreviews(b *vector.Batch) (err error) {
	const rows = 256
	for from := 0; from < b.Len && err == nil; from += rows {
		to := min(from+rows, b.Len)
		err = r.pushSmall(b.Slice(from, to), int64(to-from)*blob.PreviewBytes, b.Len <= rows)
	}
	return cmp.Or(err, r.slices.Finish()) // b is only lent
}

func (r *blobResolver) preview(dst, src *vector.Vector) error {
	return r.loader.Preview(r.ctx, dst, src)
}
