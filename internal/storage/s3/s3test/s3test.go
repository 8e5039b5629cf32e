// Package s3test runs an S3 server in memory, on loopback.
package s3test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/flightd/flightd/internal/storage/s3"
)

// Location is a warehouse in every Server.
const Location = "s3://lake/warehouse"

// Filter answers a request in the store's place.
type Filter func(w http.ResponseWriter, r *http.Request, store http.Handler)

// Server is a store that checks no signatures.
type Server struct {
	*httptest.Server
	filter atomic.Pointer[Filter]
}

// Start returns a server that ends with the test.
func Start(t testing.TB) *Server {
	t.Helper()
	backend := s3mem.New()
	if err := backend.CreateBucket("lake"); err != nil {
		t.Fatal(err)
	}
	store, s := gofakes3.New(backend).Server(), &Server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if filter := s.filter.Load(); filter != nil && *filter != nil {
			(*filter)(w, r, store)
		} else {
			store.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

// SetFilter sends requests through a filter, or through none.
func (s *Server) SetFilter(f Filter) { s.filter.Store(&f) }

// Options reach the store at an endpoint with the keys of interop/minio.py.
func Options(endpoint string) map[string]string {
	return map[string]string{"s3.endpoint": endpoint, "s3.access-key": "test-access-key", "s3.secret-key": "test-secret-key"}
}

// Open returns the warehouse at a location of an endpoint.
func Open(t testing.TB, endpoint, location string, more map[string]string) *s3.Store {
	t.Helper()
	options := Options(endpoint)
	maps.Copy(options, more)
	store, err := s3.Open(t.Context(), location, s3.Config{Options: options})
	if err != nil {
		t.Fatal(err)
	}
	return store
}

// Refuse answers with one of S3's errors.
func Refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = w.Write([]byte("<Error><Code>" + code + "</Code><Message>test-secret-key</Message></Error>"))
}
