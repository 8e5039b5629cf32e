package console

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/auth/login"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/web"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// page is a browser's tab.
type page struct {
	t       *testing.T
	url     string
	engine  *engine.Engine
	headers map[string]string
}

func newPage(t *testing.T, logins *login.Authenticator) page {
	fs := must(storage.NewLocal(t.TempDir()))
	e := engine.New(engine.Config{Catalog: catalog.NewFilesystem(fs, cache.New(16<<20)), FS: fs, Budget: memory.NewBudget(1 << 30), Workers: 2})
	t.Cleanup(e.Close)
	routes := web.New(web.Config{})
	Handle(routes, Config{Engine: e, Logins: logins, FailedLogin: func() {}, Delivery: web.Delivery{StallTime: time.Minute, Sent: func(float64) {}}})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	return page{t, server.URL + "/", e, map[string]string{"Content-Type": "application/json"}}
}

func (p page) with(header, value string) page {
	headers := map[string]string{}
	for name, old := range p.headers {
		headers[name] = old
	}
	headers[header], p.headers = value, headers
	return p
}

func (p page) open(method, path string, body any) *http.Response {
	request := must(http.NewRequestWithContext(p.t.Context(), method, p.url+path, bytes.NewReader(must(json.Marshal(body)))))
	for name, value := range p.headers {
		request.Header.Set(name, value)
	}
	request.Host = p.headers["Host"]
	return must(http.DefaultClient.Do(request))
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (p page) fetch(method, path string, body any) reply {
	response := p.open(method, path, body)
	defer response.Body.Close()
	return reply{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (p page) call(name string, body any) reply {
	return p.fetch(http.MethodPost, "console/api/"+name, body)
}

func (p page) logIn(name, password string) page {
	answer := p.call("login", map[string]string{"name": name, "password": password})
	var given struct{ Token string }
	if err := json.Unmarshal([]byte(answer.body), &given); err != nil {
		p.t.Fatal(answer.body)
	}
	cookie, _, _ := strings.Cut(answer.header.Get("Set-Cookie"), ";")
	return p.with(tokenHeader, given.Token).with("Cookie", cookie)
}

type answer struct {
	ending
	Rows [][]any
}

// stream reads a statement's lines as they come.
type stream struct {
	*json.Decoder
	io.Closer
}

func (p page) start(request queryRequest) stream {
	response := p.open(http.MethodPost, "console/api/query", request) //nolint:bodyclose // by the stream's holder
	return stream{json.NewDecoder(response.Body), response.Body}
}

func (s stream) next() (line answer) {
	must(0, s.Decode(&line))
	return line
}

func (s stream) rest() (all answer) {
	defer s.Close()
	for !all.Done {
		line := s.next()
		all = answer{line.ending, append(all.Rows, line.Rows...)}
	}
	return all
}

func (p page) run(statements ...string) (last answer) {
	p.t.Helper()
	for _, text := range statements {
		if last = p.start(queryRequest{SQL: text, State: last.State}).rest(); last.Error != "" {
			p.t.Fatalf("%s: %s", text, last.Error)
		}
	}
	return last
}
