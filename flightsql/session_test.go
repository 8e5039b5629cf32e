package flightsql

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
)

// twoDatabases has a table t in each, which holds the database's name.
func twoDatabases(t *testing.T) *testServer {
	server := startServer(t)
	server.connect().update("CREATE DATABASE other",
		"CREATE TABLE t (name STRING)", "INSERT INTO t VALUES ('default')",
		"CREATE TABLE other.t (name STRING)", "INSERT INTO other.t VALUES ('other')")
	return server
}

func (c client) withHeader(key, value string) client {
	c.ctx = metadata.AppendToOutgoingContext(c.ctx, key, value)
	return c
}

func TestSessionsKeepTheirDatabase(t *testing.T) {
	server := twoDatabases(t)
	loggedIn := server.connect()
	loggedIn.ctx = must(loggedIn.Client.Client.AuthenticateBasicToken(loggedIn.ctx, "any", "thing"))

	adopting := server.connect()
	var header metadata.MD
	must(adopting.GetSqlInfo(adopting.ctx, nil, grpc.Header(&header)))
	adopting = adopting.withHeader("authorization", header.Get("authorization")[0])

	withCookies := server.connect(flight.NewClientCookieMiddleware()).withHeader("authorization", "Bearer foreign")
	for _, c := range []client{loggedIn, adopting, withCookies} {
		use := must(c.Prepare(c.ctx, "USE other")) // the cookie arrives only with this answer
		query := must(c.Prepare(c.ctx, "SELECT name FROM t"))
		c.expect(must(query.Execute(c.ctx)), "default")
		must(use.ExecuteUpdate(c.ctx))
		c.expect(must(query.Execute(c.ctx)), "other")
		c.update("USE `default`")
		c.expectQuery("SELECT name FROM t", "default")
		must(use.Execute(c.ctx))
		c.expectQuery("SELECT name FROM t", "other")
	}
}

func TestSetWithoutASessionIsRefused(t *testing.T) {
	c := twoDatabases(t).connect()
	for _, text := range []string{"USE other", "SET 'blob-as-descriptor' = 'true'"} {
		expectStatus(t, errorOf(c.Execute(c.ctx, text)), codes.InvalidArgument, "need a session")
	}
	c.expectQuery("SELECT name FROM t", "default")
}

func TestHeadersAreDefaults(t *testing.T) {
	c := twoDatabases(t).connect(flight.NewClientCookieMiddleware())
	c.update("CREATE TABLE b (id INT, image BLOB)", "INSERT INTO b VALUES (1, X'616263')")
	described := c.withHeader("blob-as-descriptor", "true")
	if got := spell(c.records(must(c.Execute(described.ctx, "SELECT image FROM b")))); len(got[0]) < 30 {
		t.Errorf("%q is no descriptor", got)
	}
	c.expectQuery("SELECT image FROM b", "YWJj")

	c.withHeader("database", "other").expectQuery("SELECT name FROM t", "other")
	c.expectQuery("SELECT name FROM t", "default")
	expectStatus(t, errorOf(c.Execute(c.withHeader("schema", "othre").ctx, "SELECT 1")), codes.NotFound, `"other"`)
	c = c.withHeader("schema", "other")
	c.update("USE `default`")
	c.expectQuery("SELECT name FROM t", "default")
}

func TestSessionOptions(t *testing.T) {
	c := twoDatabases(t).connect(flight.NewClientCookieMiddleware())
	set := func(options map[string]any) map[string]*flight.SetSessionOptionsResultError {
		request := &flight.SetSessionOptionsRequest{SessionOptions: must(flight.NewSessionOptionValues(options))}
		return must(c.SetSessionOptions(c.ctx, request)).Errors
	}
	get := func(key string) string {
		return must(c.GetSessionOptions(c.ctx, &flight.GetSessionOptionsRequest{})).SessionOptions[key].GetStringValue()
	}
	if failed := set(map[string]any{"catalog": "paimon", "schema": "other", "blob-as-descriptor": true}); len(failed) > 0 {
		t.Fatal(failed)
	}
	failed := set(map[string]any{"catalog": "hive", "colour": "red"})
	if failed["catalog"].GetValue() != flight.SetSessionOptionsResultErrorInvalidValue ||
		failed["colour"].GetValue() != flight.SetSessionOptionsResultErrorInvalidName {
		t.Errorf("errors: %v", failed)
	}
	if got := get("catalog") + " " + get("schema") + " " + get("blob-as-descriptor"); got != "paimon other true" {
		t.Errorf("options: %s", got)
	}
	if set(map[string]any{"blob-as-descriptor": nil}); get("blob-as-descriptor") != "" {
		t.Error("the option was not erased")
	}
	c.expectQuery("SELECT name FROM t", "other")
	must(c.CloseSession(c.ctx, &flight.CloseSessionRequest{}))
	c.expectQuery("SELECT name FROM t", "default")
}

func TestDroppedSessionIsNeverMadeAnew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		token := func() string { time.Sleep(time.Second); return newToken() }
		ofEarlierServer := token()
		time.Sleep(time.Second)
		s := newSessions(2)
		pushedOut, idle, busy := token(), token(), token()
		must(s.find(pushedOut))
		must(s.find(idle))
		kept := must(s.find(busy))
		expectExpired := func(token string) {
			t.Helper()
			if _, err := s.find(token); !errors.Is(err, errSessionExpired) {
				t.Errorf("got %v", err)
			}
		}
		expectExpired(ofEarlierServer)
		expectExpired(pushedOut)
		for range 3 {
			time.Sleep(sessionIdleTime / 2)
			if must(s.find(busy)) != kept {
				t.Fatal("a session in use was replaced")
			}
		}
		expectExpired(idle)
	})
}

func TestRegistryBoundsBytes(t *testing.T) {
	r := newRegistry[int](10, 100, time.Hour)
	held := func() (ids string) {
		for _, id := range []string{"a", "b", "c", "d"} {
			if _, ok := r.get(id); ok {
				ids += id
			}
		}
		return ids
	}
	r.put("a", 0, 40)
	r.put("b", 0, 40)
	r.put("a", 0, 50)
	r.put("c", 0, 40)
	if got := held(); got != "ac" {
		t.Errorf("holds %s", got)
	}
	if r.put("d", 0, 500); held() != "d" {
		t.Errorf("holds %s after an oversized entry", held())
	}
}
