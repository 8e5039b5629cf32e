package exec

import (
	"context"

	"github.com/flightd/flightd/internal/fault"
)

const descriptorRoute = "select blob_descriptor(column), or SET 'blob-as-descriptor' = 'true', " +
	"and pass each descriptor to DoGet as a ticket, which streams a BLOB of any size"

// MessageLimit is the most bytes that a client takes in one message. A row cannot be cut.
type MessageLimit struct {
	Bytes  int64  // 0 for no limit
	Remedy string // how to raise it, if that can be done
}

type messageLimitKey struct{}

// WithMessageLimit has a run refuse the BLOBs of a row that is too large before it reads them.
func WithMessageLimit(ctx context.Context, limit MessageLimit) context.Context {
	return context.WithValue(ctx, messageLimitKey{}, limit)
}

func messageLimitOf(ctx context.Context) MessageLimit {
	limit, _ := ctx.Value(messageLimitKey{}).(MessageLimit)
	return limit
}

// Check refuses a row of the given size if it exceeds the limit.
func (l MessageLimit) Check(size int64) error {
	if size <= l.Bytes || l.Bytes == 0 {
		return nil
	}
	return fault.New(fault.Limit, "a row of %d bytes does not fit a message of %.4g MiB. For a BLOB, %s.%s",
		size, float64(l.Bytes)/(1<<20), descriptorRoute, l.Remedy)
}
