package s3_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/s3"
	"github.com/flightd/flightd/internal/storage/s3/s3test"
	"github.com/flightd/flightd/internal/storage/storagetest"
)

var minio = flag.String("s3", "", "the URL of a store from interop/minio.py, for the contract")

func start(t *testing.T) (*s3test.Server, *s3.Store) {
	server := s3test.Start(t)
	store := s3test.Open(t, server.URL, s3test.Location, nil)
	is(t, store.Publish(t.Context(), "first", nil), nil)
	return server, store
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func holds(t *testing.T, files storage.FS, name string, want []byte) {
	t.Helper()
	if got, err := storage.ReadFile(t.Context(), files, name); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%s: %d bytes, want %d: %v", name, len(got), len(want), err)
	}
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestContract(t *testing.T) {
	endpoint := *minio
	if endpoint == "" {
		endpoint = s3test.Start(t).URL
	}
	t.Run("local", func(t *testing.T) { checkContract(t, storagetest.Local(t, t.TempDir())) })
	t.Run("s3", func(t *testing.T) { checkContract(t, s3test.Open(t, endpoint, "s3://lake/con tract", nil)) })
}

func checkContract(t *testing.T, files storage.FS) {
	ctx, big := t.Context(), noise(9<<20)
	names := []string{"a b+c", "p=%2F", "t", "t-2", "é?#&"}
	for _, name := range names {
		is(t, files.Publish(ctx, "d/"+name+"/f", []byte(name)), nil)
		is(t, files.Publish(ctx, "d/"+name+"/f", []byte(name)), fs.ErrExist)
		holds(t, files, "d/"+name+"/f", []byte(name))
		if back, err := files.Path(files.URI("d/" + name)); back != "d/"+name {
			t.Errorf("%s came back as %q: %v", name, back, err)
		}
	}
	var listed []string
	entries, err := files.List(ctx, "d")
	for _, e := range entries {
		listed = append(listed, e.Name)
	}
	if slices.Sort(listed); !slices.Equal(listed, names) || !entries[0].IsDir {
		t.Errorf("listed %v: %v", entries, err)
	}
	for name, want := range map[string]bool{"d": true, "d/t": true, "d/t/f": true, "d/t-": false, "d/t/f/g": false, "e": false} {
		if got, err := files.Exists(ctx, name); got != want || err != nil {
			t.Errorf("Exists(%s) = %v, %v", name, got, err)
		}
	}
	if at, err := files.Modified(ctx, "d/t/f"); time.Since(at).Abs() > time.Hour {
		t.Errorf("modified at %v: %v", at, err)
	}
	for _, data := range [][]byte{nil, big} {
		name := fmt.Sprint("d/", len(data))
		is(t, storage.WriteFile(ctx, files, name, data), nil)
		holds(t, files, name, data)
	}
	is(t, storage.WriteFile(ctx, files, "d/0", []byte("x")), fs.ErrExist)
	f, err := files.Open(ctx, fmt.Sprint("d/", len(big)))
	is(t, err, nil)
	defer f.Close()
	tail := make([]byte, 10)
	if n, err := f.ReadAt(tail, f.Size()-4); n != 4 || !errors.Is(err, io.EOF) || !bytes.HasSuffix(big, tail[:4]) {
		t.Errorf("read %d bytes at the end: %v", n, err)
	}
	is(t, files.Overwrite(ctx, "d/0", []byte("new")), nil)
	holds(t, files, "d/0", []byte("new"))
	is(t, files.Retract(ctx, "d/0"), nil)
	is(t, files.Retract(ctx, "d/0"), fs.ErrNotExist)
	is(t, files.Remove(ctx, "d/0"), nil)
	is(t, files.RemoveDir(ctx, "d/t"), nil)
	_, err = files.Open(ctx, "d/t/f")
	is(t, err, fs.ErrNotExist)
	holds(t, files, "d/t-2/f", []byte("t-2"))
	is(t, files.MakeDir(ctx, "empty"), nil)
	is(t, files.MakeDir(ctx, "empty"), fs.ErrExist)
	for _, outside := range []string{"../x", "d/../../x", "/x"} {
		if files.Publish(ctx, outside, nil) == nil {
			t.Errorf("wrote %s", outside)
		}
	}
	if name, err := files.Path(files.URI(".") + "2/f"); err == nil {
		t.Errorf("a neighbour's file is %s", name)
	}
}

func TestListingsArePaged(t *testing.T) {
	server, store := start(t)
	for i := range 7 {
		is(t, store.Publish(t.Context(), fmt.Sprint("d/", i), nil), nil)
	}
	server.SetFilter(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "max-keys=1000", "max-keys=2", 1)
		next.ServeHTTP(w, r)
	})
	if entries, err := store.List(t.Context(), "d"); len(entries) != 7 {
		t.Errorf("listed %v: %v", entries, err)
	}
}

func TestReadsResumeAndNoticeAReplacement(t *testing.T) {
	server, store := start(t)
	data := noise(2 << 20)
	is(t, store.Publish(t.Context(), "f", data), nil)
	server.SetFilter(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		whole := httptest.NewRecorder()
		next.ServeHTTP(whole, r)
		for name, values := range whole.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Next(100_000))
	})
	holds(t, store, "f", data)
	f, err := store.Open(t.Context(), "f")
	is(t, err, nil)
	defer f.Close()
	is(t, store.Overwrite(t.Context(), "f", make([]byte, len(data))), nil)
	if _, err := f.ReadAt(make([]byte, 1), 1<<20); fault.KindOf(err) != fault.Conflict {
		t.Errorf("read a replaced object: %v", err)
	}
}

func TestACutErrorIsAskedForAgain(t *testing.T) {
	server, store := start(t)
	server.SetFilter(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		server.SetFilter(nil)
		w.Header().Set("Content-Length", "1000")
		s3test.Refuse(w, http.StatusNotFound, "NoSuchKey")
	})
	_, err := store.Open(t.Context(), "absent")
	is(t, err, fs.ErrNotExist)
}

func TestALostReplyIsToldFromARival(t *testing.T) {
	server, store := start(t)
	var puts atomic.Int32
	server.SetFilter(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.Method != http.MethodPut:
			next.ServeHTTP(w, r)
		case puts.Add(1)%3 == 1:
			s3test.Refuse(w, http.StatusConflict, "ConditionalRequestConflict")
		case puts.Load()%3 == 2:
			next.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			next.ServeHTTP(w, r)
		}
	})
	is(t, store.Publish(t.Context(), "f", []byte("same")), nil)
	is(t, store.Publish(t.Context(), "f", []byte("same")), fs.ErrExist)
}

func TestAnOpenOutcomeIsReportedAsSuch(t *testing.T) {
	t.Parallel()
	server, store := start(t)
	server.SetFilter(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut {
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(w, r)
	})
	is(t, store.Publish(t.Context(), "f", nil), storage.ErrUnknownOutcome)
}

func TestAStoreThatIgnoresTheConditionIsOnlyRead(t *testing.T) {
	server, _ := start(t)
	server.SetFilter(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Del("If-None-Match")
		next.ServeHTTP(w, r)
	})
	store := s3test.Open(t, server.URL, s3test.Location, nil)
	for _, err := range []error{store.Publish(t.Context(), "first", []byte("x")), store.Remove(t.Context(), "first")} {
		if fault.KindOf(err) != fault.Unsupported {
			t.Errorf("got %v", err)
		}
	}
	holds(t, store, "first", nil)
	if entries, err := store.List(t.Context(), "."); len(entries) != 1 {
		t.Errorf("left %v: %v", entries, err)
	}
}

func TestOSSHasItsOwnCondition(t *testing.T) {
	server, _ := start(t)
	server.SetFilter(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		found := httptest.NewRecorder()
		next.ServeHTTP(found, httptest.NewRequest(http.MethodHead, r.URL.Path, nil))
		switch {
		case r.Header.Get("If-None-Match") != "":
			s3test.Refuse(w, http.StatusNotImplemented, "NotImplemented")
		case r.Header.Get("x-oss-forbid-overwrite") == "true" && found.Code == http.StatusOK:
			s3test.Refuse(w, http.StatusConflict, "FileAlreadyExists")
		default:
			next.ServeHTTP(w, r)
		}
	})
	store := s3test.Open(t, server.URL, "oss://lake/w",
		map[string]string{"fs.oss.endpoint": server.URL, "fs.oss.accessKeyId": "id", "fs.oss.accessKeySecret": "secret"})
	is(t, store.Publish(t.Context(), "f", nil), nil)
	is(t, store.Publish(t.Context(), "f", nil), fs.ErrExist)
}

func TestAFailedUploadIsAborted(t *testing.T) {
	server, store := start(t)
	var aborted atomic.Bool
	server.SetFilter(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Get("partNumber") == "2" {
			s3test.Refuse(w, http.StatusForbidden, "AccessDenied")
			return
		}
		aborted.CompareAndSwap(false, r.Method == http.MethodDelete && r.URL.Query().Has("uploadId"))
		next.ServeHTTP(w, r)
	})
	err := storage.WriteFile(t.Context(), store, "f", make([]byte, 8<<20+1))
	if found, _ := store.Exists(t.Context(), "f"); fault.KindOf(err) != fault.Denied || found || !aborted.Load() {
		t.Errorf("found %v, aborted %v: %v", found, aborted.Load(), err)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	for _, c := range []struct {
		status     int
		code, text string
		kind       fault.Kind
	}{
		{404, "NoSuchBucket", "does not exist", fault.Unavailable},
		{400, "ExpiredToken", "has expired", fault.Denied},
		{503, "SlowDown", "HTTP 503", fault.Unavailable},
		{0, "", "does not answer", fault.Unavailable},
	} {
		t.Run(c.text, func(t *testing.T) {
			t.Parallel()
			server, options := s3test.Start(t), map[string]string{}
			server.SetFilter(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { s3test.Refuse(w, c.status, c.code) })
			if c.status == 0 {
				options["s3.request-timeout"] = "50ms"
				server.SetFilter(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
			}
			_, err := s3test.Open(t, server.URL, s3test.Location, options).Open(t.Context(), "f")
			if fault.KindOf(err) != c.kind || !strings.Contains(err.Error(), c.text) || strings.Contains(err.Error(), "test-secret") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAnExpiredTokenIsRenewed(t *testing.T) {
	server, _ := start(t)
	server.SetFilter(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("X-Amz-Security-Token") != "2" {
			s3test.Refuse(w, http.StatusBadRequest, "ExpiredToken")
			return
		}
		next.ServeHTTP(w, r)
	})
	issued := 0
	store, err := s3.Open(t.Context(), s3test.Location, s3.Config{
		Options: map[string]string{"s3.endpoint": server.URL},
		Refresh: func(context.Context) (map[string]string, time.Time, error) {
			issued++
			options := s3test.Options(server.URL)
			options["s3.session-token"] = fmt.Sprint(issued)
			return options, time.Now().Add(time.Hour), nil
		},
	})
	is(t, err, nil)
	holds(t, store, "first", nil)
	holds(t, store, "first", nil)
}

// Both kinds of metadata service are played by a server of the test's own.
func TestMetadataIsNotAskedByDefault(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("asked for %s", r.URL) }))
	defer service.Close()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", service.URL)
	for _, container := range []string{"", service.URL} {
		t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", container)
		store := s3test.Open(t, service.URL, s3test.Location, map[string]string{"s3.access-key": "", "s3.secret-key": ""})
		if _, err := store.Open(t.Context(), "f"); err == nil || !strings.Contains(err.Error(), "no credentials") {
			t.Errorf("got %v", err)
		}
	}
}
