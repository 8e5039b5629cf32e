package write

import (
	"context"

	"github.com/flightd/flightd/internal/paimon"
)

// admit holds a commit back while compaction is too far behind.
func (w *Writer) admit(ctx context.Context, _ *paimon.Table) error { return ctx.Err() }

// committed follows a commit to some buckets, outside the table's turn.
func (w *Writer) committed(context.Context, *paimon.Table, []bucketID) error { return nil }

// Close stops background work.
func (w *Writer) Close() {}
