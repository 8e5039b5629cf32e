package flightsql

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/metrics"
)

const (
	// DefaultStallTime is how long a stream may make no progress.
	DefaultStallTime = 5 * time.Minute

	doGetMethod = "/arrow.flight.protocol.FlightService/DoGet"
	// gRPC takes a stream's next message without waiting while less than 64 KiB are unsent.
	unblockedBytes = 32 << 10
)

// Limits bound what clients can hold.
type Limits struct {
	MaxConnections int    // 0 is no limit
	MaxStreams     uint32 // of one connection; 0 is no limit
	// StallTime ends a stream that makes no progress, such as the upload that the Go
	// driver leaves open when its source fails. 0 is DefaultStallTime.
	StallTime time.Duration
	// Drain is how long running calls may go on once the server is told to stop.
	Drain time.Duration
}

// watchCall counts a call, and describes its client to the engine.
func (s *service) watchCall(ctx context.Context, method string, handle func(context.Context) error) error {
	s.calls.Add(1)
	defer s.calls.Add(-1)
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	from := connectionOf(ctx)
	client := &activity.Client{Address: from.client, HangUp: hangUp, Memory: s.Budget.Account()}
	err := s.call(activity.WithClient(ctx, client), method, func(ctx context.Context) error {
		switch {
		case !from.seat():
			client.Refusal = activity.Overload("the server has %d connections (--max-connections); close some, and connect again",
				s.MaxConnections)
		case s.draining.Load() && method != doGetMethod: // a result that was promised can still be fetched
			client.Refusal = activity.ErrStopping
		}
		return handle(ctx)
	})
	if status.Code(err) == codes.Unauthenticated {
		s.Metrics.FailedLogins.Inc()
	}
	return err
}

func (s *service) watchStream(stream contextStream) grpc.ServerStream {
	return &watchedStream{
		contextStream: stream, client: activity.ClientOf(stream.ctx), connection: connectionOf(stream.ctx),
		stallTime: s.StallTime, metrics: s.Metrics,
	}
}

// watchedStream tells the engine when a call waits for its client, and ends the wait when
// the statement is cancelled or the client has stalled.
type watchedStream struct {
	contextStream
	client     *activity.Client
	connection *connection
	stallTime  time.Duration
	metrics    *metrics.Metrics

	sent      int
	abandoned error // why a send was left unfinished
}

func (w *watchedStream) RecvMsg(message any) error {
	w.client.BeginWait()
	err := w.ServerStream.RecvMsg(message)
	size := 0
	switch m := message.(type) {
	case *receivedMessage:
		size = len(m.data.DataBody)
		w.metrics.ReceivedBytes.Add(float64(size))
	case *flight.Ticket:
		w.client.Ticket = m.Ticket
	}
	w.client.EndWait(size)
	return streamError(err)
}

func (w *watchedStream) SendMsg(message any) (err error) {
	size := 0
	switch m := message.(type) {
	case encodedMessage:
		size = mem.BufferSlice(m).Len()
	case proto.Message:
		size = proto.Size(m)
	}
	switch {
	case w.abandoned != nil:
		return w.abandoned
	case w.sent < unblockedBytes:
		err = w.ServerStream.SendMsg(message)
	default:
		w.client.BeginWait()
		err = w.sendOrAbandon(message)
		w.client.EndWait(size)
	}
	if w.sent += size; err == nil {
		w.metrics.SentBytes.Add(float64(size))
	}
	return streamError(err)
}

// sendOrAbandon sends from another goroutine, since only the handler's return frees a blocked
// send. A client that reads another stream of the connection has not stalled: this one's turn may come.
func (w *watchedStream) sendOrAbandon(message any) error {
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer fault.Recover(&err)
		err = w.ServerStream.SendMsg(message)
	}()
	for w.abandoned == nil {
		sends := w.connection.sends.Load()
		select {
		case err := <-done:
			w.connection.sends.Add(1)
			return err
		case <-w.ctx.Done():
			w.abandoned = w.ctx.Err()
		case <-time.After(w.stallTime):
			if w.connection.sends.Load() == sends && !w.client.Follows() {
				w.abandoned = activity.Overdue("the client read nothing for %s (--stall-timeout)", w.stallTime)
			}
		}
	}
	return w.abandoned
}

// streamError gives a stream's errors the forms that the engine knows, for its log.
func streamError(err error) error {
	switch status.Code(err) { //nolint:exhaustive // the others are faults of the server's
	case codes.Canceled, codes.Unavailable:
		return context.Canceled
	case codes.DeadlineExceeded:
		return context.DeadlineExceeded
	case codes.ResourceExhausted:
		return fault.New(fault.Limit, "%w", err)
	}
	return err
}
