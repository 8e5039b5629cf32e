package flightsql

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// result is what a DoGet sends. It can be sent any number of times.
type result struct {
	schema []byte // serialised once, so that FlightInfo and the stream cannot differ
	run    func(ctx context.Context, newSink func() vector.Sink) error
	bytes  int64 // of the text and parameters that run holds
	// release lets the snapshots expire that wait for the first run. It may be nil.
	release func()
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
	// A serialised schema is an IPC stream: 8 bytes of prefix, the message, and 8 that end it.
	if err := stream.Send(&flight.FlightData{DataHeader: r.schema[8 : len(r.schema)-8]}); err != nil {
		return err
	}
	out := &resultStream{stream: stream}
	if err := r.run(stream.Context(), out.newSink); err != nil {
		return err
	}
	return out.flush()
}

// Limits on tickets. Clients never say that they are done with one, so those
// fetched already are kept apart, where they cannot push out those that wait.
const (
	maxWaitingTickets = 8192
	maxFetchedTickets = 256
	maxTicketBytes    = 128 << 20
	ticketIdleTime    = 30 * time.Minute
)

type tickets struct{ waiting, fetched *registry[*result] }

func newTickets() *tickets {
	t := &tickets{
		waiting: newRegistry[*result](maxWaitingTickets, maxTicketBytes, ticketIdleTime),
		fetched: newRegistry[*result](maxFetchedTickets, maxTicketBytes, ticketIdleTime),
	}
	t.waiting.onDrop = func(_ string, r *result) { r.release() }
	return t
}

func (t *tickets) issue(r *result) string {
	id := rand.Text()
	// The registry drops an idle ticket only when it is next used, which may be never.
	release := r.release
	timer := time.AfterFunc(t.waiting.maxIdle, release)
	r.release = func() {
		timer.Stop()
		release()
	}
	t.waiting.put(id, r, r.bytes)
	return id
}

func (t *tickets) redeem(id string) (*result, error) {
	if r, ok := t.waiting.get(id); ok {
		t.fetched.put(id, r, r.bytes)
		t.waiting.remove(id)
		return r, nil
	}
	if r, ok := t.fetched.get(id); ok {
		return r, nil
	}
	return nil, fault.New(fault.NotFound, "the ticket is unknown or has expired; run the query again")
}
