package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/seal"
)

const (
	blobRoute   = "/blob/"
	blobPattern = "GET " + blobRoute + "{token}"
	blobPurpose = "blob URL"
)

// BlobURLs makes and answers the URLs of blob_url. A URL is its own proof: it holds, sealed,
// a descriptor and the user in whose name that is resolved at each request.
type BlobURLs struct {
	Key      *seal.Key
	Base     string // how clients reach the listener, without a final slash
	Lifetime time.Duration
	// User returns a user's present rights, or nil. Without it there are no logins.
	User      func(name string, groups []string) *auth.Principal
	StallTime time.Duration
	Sent      func(bytes float64)
}

type blobLink struct {
	User       string   `json:"u"`
	Groups     []string `json:"g,omitempty"`
	Descriptor []byte   `json:"d"`
}

// Make returns a user's URL for a descriptor.
func (u *BlobURLs) Make(user *auth.Principal, d blob.Descriptor) string {
	content, _ := json.Marshal(blobLink{user.Name, user.Groups, d.Append(nil)}) //nolint:errchkjson // strings and bytes cannot fail
	return u.Base + blobRoute + base64.RawURLEncoding.EncodeToString(u.Key.Seal(blobPurpose, content, time.Now().Add(u.Lifetime)))
}

var errNoBlob = fault.New(fault.NotFound, "no such blob")

func (u *BlobURLs) open(token string) (user *auth.Principal, d blob.Descriptor, err error) {
	sealed, err := base64.RawURLEncoding.Strict().DecodeString(token)
	if err != nil {
		return nil, d, errNoBlob
	}
	var link blobLink
	content, err := u.Key.Open(blobPurpose, sealed, time.Now())
	if errors.Is(err, seal.ErrExpired) {
		return nil, d, err
	}
	if err != nil || json.Unmarshal(content, &link) != nil {
		return nil, d, errNoBlob
	}
	if user = auth.Everyone; u.User != nil {
		user = u.User(link.User, link.Groups)
	}
	if user == nil {
		return nil, d, errNoBlob
	}
	d, err = blob.ParseDescriptor(link.Descriptor)
	return user, d, err
}

// HandleBlobs adds the route of the URLs, and lets e make them. Any page may embed them: no cookie or other
// credential of the browser's counts there, and what is stored never runs.
func (s *Server) HandleBlobs(urls *BlobURLs, e *engine.Engine, stopping func() bool) {
	e.OfferBlobURLs(urls.Make)
	s.routes.HandleFunc(blobPattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cross-Origin-Resource-Policy", "cross-origin")
		sandbox(w.Header())
		user, d, err := urls.open(r.PathValue("token"))
		if err != nil {
			refuseBlob(w, err)
			return
		}
		out := &download{ResponseWriter: w, stallTime: urls.StallTime, sent: urls.Sent, client: &activity.Client{Address: r.RemoteAddr}}
		if stopping() {
			out.client.Refusal = activity.ErrStopping
		}
		out.fetch(r, e.NewSession(user), d)
	})
}

func (w *download) fetch(r *http.Request, session *engine.Session, d blob.Descriptor) {
	ctx := activity.WithClient(r.Context(), w.client)
	err := session.Fetch(ctx, r.Method+" of a blob URL", []blob.Descriptor{d}, func(ctx context.Context, f engine.Fetch) error {
		return w.sendBlob(ctx, r, f)
	})
	if kind := fault.KindOf(err); kind == fault.Corrupt || err != nil && kind == fault.Internal && !isInterruption(err) {
		slog.Error("a blob URL failed", "error", err)
	}
	w.end(err, refuseBlob)
}

// isEmbeddable tells the requests that pages of other origins may cause.
func (s *Server) isEmbeddable(r *http.Request) bool {
	_, pattern := s.routes.Handler(r)
	return pattern == blobPattern
}

func isInterruption(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, activity.ErrStopping)
}

// refuseBlob names no file, since whoever holds a URL need not be its user.
func refuseBlob(w http.ResponseWriter, err error) {
	switch kind := fault.KindOf(err); {
	case errors.Is(err, seal.ErrExpired):
		http.Error(w, "the URL has expired; call blob_url again", http.StatusGone)
	case kind == fault.NotFound || kind == fault.Invalid:
		http.Error(w, "no such blob: the URL was altered, or its blob, its user or their grant is gone", http.StatusNotFound)
	case kind == fault.Limit || isInterruption(err):
		http.Error(w, "the server is busy or stopping; try again", http.StatusServiceUnavailable)
	default:
		http.Error(w, "the blob is damaged or cannot be read; see the server's log", http.StatusInternalServerError)
	}
}

func (w *download) sendBlob(ctx context.Context, r *http.Request, f engine.Fetch) error {
	value := f.Values[0]
	held := f.Memory.Reserve("a blob's buffer")
	defer held.Release()
	if err := held.Resize(min(blob.PayloadSize(value), blob.ReaderBytes)); err != nil {
		return err
	}
	loader := blob.NewLoader(f.FS)
	defer loader.Close()
	content := blob.NewReader(ctx, loader, value)
	head, err := io.ReadAll(io.LimitReader(content, sniffBytes))
	if err != nil {
		return err
	}
	w.Header().Set("Cache-Control", "private, no-cache") // each use comes back here, to be checked
	// A blob file never changes, but a file under a --blob-path may.
	if d, _ := blob.DescriptorOf(value); strings.HasSuffix(d.URI, ".blob") {
		sum := sha256.Sum256(d.Append(nil))
		w.Header().Set("ETag", `"`+base64.RawURLEncoding.EncodeToString(sum[:18])+`"`)
	}
	err = w.send(ctx, r, head, time.Time{}, content)
	return cmp.Or(content.Err(), err)
}
