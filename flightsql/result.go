package flightsql

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/exec"
	"github.com/flightd/flightd/internal/vector"
)

// result is what a DoGet sends.
type result struct {
	schema []byte // serialised once, so that FlightInfo and the stream cannot differ
	run    func(ctx context.Context, newSink func() vector.Sink) error

	compression arrowconv.Compression
	limit       exec.MessageLimit
	rights      func() (*auth.Principal, error) // nil without logins
	release     func()                          // if not nil, is called after sending
}

var noColumns = serialize(arrow.NewSchema(nil, nil))

func serialize(schema *arrow.Schema) []byte {
	return flight.SerializeSchema(schema, arrowmemory.DefaultAllocator)
}

// rowsResult sends rows that are at hand.
func rowsResult(schema []byte, rows *vector.Batch) *result {
	return &result{schema: schema, run: func(_ context.Context, newSink func() vector.Sink) error {
		if rows.Len == 0 {
			return nil
		}
		return newSink()(rows)
	}}
}

func (r *result) send(stream flight.FlightService_DoGetServer) error {
	if r.release != nil {
		defer r.release()
	}
	if err := sendSchema(stream, r.schema); err != nil {
		return err
	}
	out := &resultStream{stream: stream, compression: r.compression, limit: r.limit}
	ctx := engine.WithFollowing(stream.Context(), engine.Following{Flush: out.flush, Rights: r.rights})
	if err := r.run(exec.WithMessageLimit(withPreviews(ctx), r.limit), out.newSink); err != nil {
		return err
	}
	return out.flush()
}

func sendSchema(stream flight.FlightService_DoGetServer, schema []byte) error {
	// A serialised schema is an IPC stream: 8 bytes of prefix, the message, and 8 that end it.
	return stream.Send(&flight.FlightData{DataHeader: schema[8 : len(schema)-8]})
}
