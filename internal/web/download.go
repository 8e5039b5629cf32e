package web

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/activity"
)

// download is a response that may take any time, as long as its client keeps reading.
type download struct {
	http.ResponseWriter
	stallTime time.Duration
	sent      func(bytes float64)
	client    *activity.Client
	ctx       context.Context // nil until the response has begun
	err       error
}

// sandbox keeps stored content from running, even if a browser is made to show it.
func sandbox(header http.Header) {
	header.Set("Content-Security-Policy", "sandbox; "+safeHeaders["Content-Security-Policy"]+"; img-src 'self'; media-src 'self'")
}

// send answers with stored content, or a range of it. head is its first sniffBytes.
func (w *download) send(ctx context.Context, r *http.Request, head []byte, modified time.Time, content io.ReadSeeker) error {
	sandbox(w.Header())
	describeContent(w.Header(), head)
	// Several ranges get the whole, as HTTP allows: each could cost a read, and ServeContent
	// would go on reading them after it has returned.
	if strings.Contains(r.Header.Get("Range"), ",") {
		r = r.Clone(ctx)
		r.Header.Del("Range")
	}
	defer w.begin(ctx)()
	http.ServeContent(w, r, "", modified, content)
	return w.err
}

// begin comes before the first write, and stop after the last.
func (w *download) begin(ctx context.Context) (stop func()) {
	w.ctx = ctx
	w.allow(w.stallTime)
	return w.interruptWhenDone(ctx)
}

// end refuses the request or, if the response has begun, breaks it off.
func (w *download) end(err error, refuse func(http.ResponseWriter, error)) {
	switch {
	case err != nil && w.ctx != nil:
		panic(http.ErrAbortHandler) // the client must not take a part for the whole
	case err != nil:
		refuse(w.ResponseWriter, err)
	}
}

func (w *download) allow(wait time.Duration) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(wait)) // it fails if the write will
}

// interruptWhenDone frees a blocked write when the statement is cancelled.
func (w *download) interruptWhenDone(ctx context.Context) (stop func()) {
	interrupted := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		w.allow(-time.Second)
	})
	return func() {
		if !cancel() {
			<-interrupted
		}
	}
}

func (w *download) Write(p []byte) (n int, err error) {
	deadline := time.Now().Add(w.stallTime)
	w.allow(w.stallTime)
	if err = w.ctx.Err(); err == nil {
		w.client.BeginWait()
		n, err = w.ResponseWriter.Write(p)
		w.client.EndWait(n)
		w.sent(float64(n))
	}
	if err != nil {
		if w.err = context.Canceled; !time.Now().Before(deadline) {
			w.err = activity.Overdue("the client read nothing for %s (--stall-timeout)", w.stallTime)
		}
	}
	return n, err
}
