package web

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
)

const uploadChunkBytes = 256 << 10

// Uploads stages a request's body as a blob, and answers with its receipt.
type Uploads struct {
	Engine    *engine.Engine
	StallTime time.Duration
	Draining  <-chan struct{} // closed once the server takes no new statements
}

// HandleUploads adds the route of uploads. The engine decides who may use it.
func (s *Server) HandleUploads(u Uploads) {
	for _, pattern := range []string{"PUT /uploads", "POST /uploads"} {
		s.Handle(pattern, func(*auth.Principal) bool { return true }, u)
	}
}

func (u Uploads) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	receive(w, r, u.Draining, u.StallTime, func(ctx context.Context, body *watchedBody) (any, error) {
		return u.Engine.NewSession(userOf(r)).Upload(ctx, r.ContentLength, func(out io.Writer) error {
			return body.read(r, "blob", func() error {
				_, err := io.CopyBuffer(out, body, make([]byte, uploadChunkBytes))
				return err
			})
		})
	})
}

func clientOf(r *http.Request, draining <-chan struct{}) *activity.Client {
	client := &activity.Client{Address: r.RemoteAddr}
	select {
	case <-draining:
		client.Refusal = activity.ErrStopping
	default:
	}
	return client
}

// receive runs a statement that takes a request's body, and answers with its result as JSON.
func receive(w http.ResponseWriter, r *http.Request, draining <-chan struct{}, stallTime time.Duration,
	take func(context.Context, *watchedBody) (any, error),
) {
	ctx, hangUp := context.WithCancelCause(r.Context())
	defer hangUp(nil)
	client := clientOf(r, draining)
	client.HangUp = hangUp
	body := &watchedBody{ctx: ctx, body: r.Body, client: client, control: http.NewResponseController(w), stallTime: stallTime}
	result, err := take(activity.WithClient(ctx, client), body)
	_ = body.control.SetWriteDeadline(time.Now().Add(transferTime))
	if err != nil {
		w.Header().Set("Connection", "close") // else the answer would wait for more of the body
		Fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(result) // it fails only if the client has gone
}

// watchedBody tells the engine when a request waits for its client, and ends a wait that is too long.
type watchedBody struct {
	ctx       context.Context
	body      io.Reader
	client    *activity.Client
	control   *http.ResponseController
	stallTime time.Duration
}

// read runs consume, which a hang-up interrupts, if the body is one plain and whole thing.
func (b *watchedBody) read(r *http.Request, thing string, consume func() error) error {
	if strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "multipart/form-data") ||
		r.Header.Get("Content-Encoding") != "" || r.Header.Get("Content-Range") != "" {
		return fault.Invalidf("the body must be the whole %s and nothing else: no form, Content-Encoding or Content-Range", thing)
	}
	defer context.AfterFunc(b.ctx, func() { _ = b.control.SetReadDeadline(time.Now()) })()
	return consume()
}

func (b *watchedBody) Read(chunk []byte) (int, error) {
	deadline := time.Now().Add(b.stallTime)
	_ = b.control.SetReadDeadline(deadline)
	_ = b.control.SetWriteDeadline(deadline) // for 100 Continue
	if err := b.ctx.Err(); err != nil {      // after the deadline, which undoes a hang-up's
		return 0, err
	}
	b.client.BeginWait()
	n, err := b.body.Read(chunk)
	b.client.EndWait(n)
	switch {
	case err == nil || errors.Is(err, io.EOF):
		return n, err
	case !time.Now().Before(deadline):
		return n, activity.Overdue("the upload was idle for %s (--stall-timeout)", b.stallTime)
	case b.ctx.Err() != nil:
		return n, b.ctx.Err()
	}
	return n, fault.Invalidf("the upload broke off: %w", err)
}
