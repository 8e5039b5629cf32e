package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/flightd/flightd/catalog/pvfs"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
)

// FilesRoute is where the tree of virtual paths starts.
const FilesRoute = "/pvfs/"

// Files serves the tree of virtual paths.
type Files struct {
	Engine    *engine.Engine
	StallTime time.Duration
	Draining  <-chan struct{} // closed once the server takes no new statements
	MaxSize   int64           // of a file that is put
	Sent      func(bytes float64)
}

// HandleFiles adds the tree's routes. The catalogs decide who may use what.
func (s *Server) HandleFiles(f Files) {
	for method, serve := range map[string]func(http.ResponseWriter, *http.Request, pvfs.Path){
		http.MethodGet: f.get, http.MethodPut: f.put, http.MethodDelete: f.remove,
	} {
		s.Handle(method+" "+FilesRoute, func(*auth.Principal) bool { return true }, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			p, err := virtualPath(r.URL)
			if err == nil && method != http.MethodGet && isConditional(r) {
				err = fault.Unsupportedf("a conditional %s", method)
			}
			if err != nil {
				Fail(w, err)
				return
			}
			serve(w, r, p)
		}))
	}
}

func isConditional(r *http.Request) bool {
	return r.Header.Get("If-Match")+r.Header.Get("If-None-Match")+r.Header.Get("If-Unmodified-Since") != ""
}

// virtualPath splits before it decodes, so that an encoded slash stays within a name, and is refused.
func virtualPath(u *url.URL) (p pvfs.Path, err error) {
	names := strings.Split(strings.TrimSuffix(cmp.Or(u.RawPath, u.EscapedPath()), "/"), "/")[2:]
	for i, name := range names {
		if names[i], err = url.PathUnescape(name); err != nil {
			return p, fault.Invalidf("the path: %w", err)
		}
	}
	return p.Join(names...)
}

// get answers with a file, or with a listing for a directory or under ?list.
func (f Files) get(w http.ResponseWriter, r *http.Request, p pvfs.Path) {
	out := &download{ResponseWriter: w, stallTime: f.StallTime, sent: f.Sent, client: clientOf(r, f.Draining)}
	ctx := activity.WithClient(r.Context(), out.client)
	err := f.Engine.NewSession(userOf(r)).UseFiles(ctx, r.Method, p, pvfs.ReadBytes, func(ctx context.Context, tree pvfs.Tree) error {
		if !r.URL.Query().Has("list") {
			file, err := tree.Open(ctx, p)
			if err == nil {
				defer file.Close()
				return out.sendFile(ctx, r, file)
			} else if !errors.Is(err, pvfs.ErrDirectory) {
				return err
			}
		}
		listing, err := tree.List(ctx, p)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		defer out.begin(ctx)()
		err = json.NewEncoder(out).Encode(listing)
		return cmp.Or(out.err, err)
	})
	out.end(err, Fail)
}

func (w *download) sendFile(ctx context.Context, r *http.Request, file pvfs.File) error {
	head, err := io.ReadAll(file.Reader(0, min(sniffBytes, file.Size())))
	if err != nil {
		return err
	}
	content := &fileContent{SectionReader: io.NewSectionReader(file, 0, file.Size())}
	err = w.send(ctx, r, head, file.Modified, content)
	return cmp.Or(content.err, err)
}

// fileContent reads ahead, further each time, so that a short range costs little and a long one few
// reads. It keeps the error that http.ServeContent drops.
type fileContent struct {
	*io.SectionReader
	buffer, ahead []byte
	err           error
}

func (c *fileContent) Read(p []byte) (int, error) {
	if len(c.ahead) == 0 {
		if size := min(max(len(p), 8*len(c.buffer)), pvfs.ReadBytes); size > len(c.buffer) {
			c.buffer = make([]byte, size)
		}
		n, err := c.SectionReader.Read(c.buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			c.err = err
		}
		if n == 0 || c.err != nil {
			return 0, cmp.Or(c.err, err)
		}
		c.ahead = c.buffer[:n]
	}
	n := copy(p, c.ahead)
	c.ahead = c.ahead[n:]
	return n, nil
}

func (c *fileContent) Seek(offset int64, whence int) (int64, error) {
	if whence == io.SeekCurrent {
		offset -= int64(len(c.ahead))
	}
	c.ahead = nil
	return c.SectionReader.Seek(offset, whence)
}

func (f Files) put(w http.ResponseWriter, r *http.Request, p pvfs.Path) {
	receive(w, r, f.Draining, f.StallTime, func(ctx context.Context, body *watchedBody) (written any, err error) {
		err = f.Engine.NewSession(userOf(r)).UseFiles(ctx, r.Method, p, pvfs.WriteBytes, func(ctx context.Context, tree pvfs.Tree) error {
			if strings.HasSuffix(r.URL.Path, "/") {
				return fault.Invalidf("a file's path cannot end with a slash; directories are made as files need them")
			}
			if r.ContentLength > f.MaxSize {
				return errTooLarge(f.MaxSize)
			}
			return body.read(r, "file", func() (err error) {
				written, err = tree.Write(ctx, p, &limitedBody{body, f.MaxSize, 0})
				return err
			})
		})
		return written, err
	})
}

type limitedBody struct {
	body        io.Reader
	limit, size int64
}

func (b *limitedBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	if b.size += int64(n); b.size > b.limit {
		return n, errTooLarge(b.limit)
	}
	return n, err
}

func errTooLarge(limit int64) error {
	return fault.New(fault.Limit, "a file may have at most %d bytes (--max-upload-size)", limit)
}

func (f Files) remove(w http.ResponseWriter, r *http.Request, p pvfs.Path) {
	recursive := r.URL.Query().Get("recursive") == "true"
	ctx := activity.WithClient(r.Context(), clientOf(r, f.Draining))
	err := f.Engine.NewSession(userOf(r)).UseFiles(ctx, r.Method, p, 0, func(ctx context.Context, tree pvfs.Tree) error {
		return tree.Remove(ctx, p, recursive)
	})
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTime)) // a large directory takes long
	if err != nil {
		Fail(w, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}
