package web

import (
	"context"
	"net/http"
	"time"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/engine"
)

// Delivery sends the results of statements for a route that checks its own logins.
type Delivery struct {
	StallTime time.Duration
	Draining  <-chan struct{} // closed once the server takes no new statements
	Sent      func(bytes float64)
}

func (d Delivery) download(w http.ResponseWriter, r *http.Request) *download {
	return &download{ResponseWriter: w, stallTime: d.StallTime, sent: d.Sent, client: clientOf(r, d.Draining)}
}

// SendBlob answers with a blob, or a range of it, if the session's user may read it.
func (d Delivery) SendBlob(w http.ResponseWriter, r *http.Request, session *engine.Session, descriptor blob.Descriptor) {
	d.download(w, r).fetch(r, session, descriptor)
}

// Stream is a response whose parts may come at any pace.
type Stream struct{ out *download }

// Stream returns the context for a request's statement, and its response.
func (d Delivery) Stream(w http.ResponseWriter, r *http.Request) (_ context.Context, _ *Stream, release func()) {
	ctx, hangUp := context.WithCancelCause(r.Context())
	s := &Stream{d.download(w, r)}
	s.out.client.HangUp = hangUp
	s.rest()
	return activity.WithClient(ctx, s.out.client), s, func() {
		hangUp(nil)
		s.out.allow(transferTime)
	}
}

// rest lifts the deadline, at which HTTP/2 ends a response even between writes.
func (s *Stream) rest() {
	_ = http.NewResponseController(s.out.ResponseWriter).SetWriteDeadline(time.Time{})
}

// Send sends a part at once. It fails if ctx ends or the client stalls.
func (s *Stream) Send(ctx context.Context, part []byte) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	defer s.rest()
	defer s.out.begin(ctx)()
	if _, err := s.out.Write(part); err != nil {
		return s.out.err
	}
	if http.NewResponseController(s.out.ResponseWriter).Flush() != nil {
		return context.Canceled
	}
	return nil
}
