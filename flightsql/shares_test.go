package flightsql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/auth/login"
	"github.com/flightd/flightd/internal/auth/logintest"
	"github.com/flightd/flightd/internal/auth/users"
)

// twoUsers may each write everything.
func twoUsers(t *testing.T, limits activity.Config, changes ...func(*Config)) (server *testServer, file logintest.Users, as func(string) client) {
	file = logintest.NewUsers(t)
	tokens := map[string]string{}
	for _, name := range []string{"ada", "bob"} {
		file.Add(name, "", "write:*")
		tokens[name] = "Bearer " + file.Token(name, 0)
	}
	logins := must(login.New(login.Config{UsersFile: file.Path}))
	server = startLimited(t, limits, append(changes, func(c *Config) { c.Logins = logins })...)
	return server, file, func(name string) client {
		return server.connect(flight.NewClientCookieMiddleware()).withHeader("authorization", tokens[name])
	}
}

func (s *testServer) dialSilent() net.Conn {
	conn := must(net.Dial("tcp", s.address))
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

// expectClosed waits for less time than gRPC gives a connection to speak.
func expectClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	_ = conn.SetDeadline(time.Now().Add(maxConnectTime / 2))
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the connection is still open")
	}
}

func TestStrangersDisplaceOnlyEachOther(t *testing.T) {
	server, _, as := twoUsers(t, activity.Config{}, func(c *Config) { c.MaxConnections = 2 })
	_, running := as("ada").open("SELECT * FROM range(3000000)")
	server.connect().expectNoLogin("needs a login")
	var silent []net.Conn
	for range minStrangers + 1 {
		silent = append(silent, server.dialSilent())
	}
	expectClosed(t, silent[0])
	as("bob").expectQuery("SELECT 1", "1")
	must(healthpb.NewHealthClient(server.dialRaw()).Check(t.Context(), &healthpb.HealthCheckRequest{}))
	if err := readToEnd(running); err != nil {
		t.Error(err)
	}
	third := as("bob")
	expectStatus(t, errorOf(third.Execute(third.ctx, "SELECT 1")), codes.ResourceExhausted, "--max-connections")
	for _, conn := range silent {
		conn.Close()
	}
}

func TestOnlyLoginsAndProbesKeepAConnection(t *testing.T) {
	server, _, as := twoUsers(t, activity.Config{}, func(c *Config) { c.loginTime = time.Second })
	_, running := as("ada").open("SELECT * FROM range(3000000)")
	health := healthpb.NewHealthClient(server.dialRaw())
	var watch healthpb.Health_WatchClient
	for range maxChecks {
		watch = must(health.Watch(t.Context(), &healthpb.HealthCheckRequest{}))
		must(watch.Recv())
	}
	expectStatus(t, errorOf(health.Check(t.Context(), &healthpb.HealthCheckRequest{})), codes.ResourceExhausted, "at once")
	expectClosed(t, server.dialSilent())
	if err := readToEnd(running); err != nil {
		t.Error(err)
	}
	expectStatus(t, errorOf(health.Check(t.Context(), &healthpb.HealthCheckRequest{})), codes.ResourceExhausted, "at once")
}

func TestEvictionTakesFromWhoHoldsMost(t *testing.T) {
	r := newRegistry[string](4, 100, time.Hour).sharedBy(func(id string) string { return id[:1] })
	var dropped []string
	r.onDrop = func(id, _ string) { dropped = append(dropped, id) }
	for _, step := range []struct {
		id    string
		bytes int64
		drops string
	}{
		{"a1", 10, ""}, {"b1", 1, ""}, {"b2", 1, ""}, {"b3", 1, ""},
		{"b4", 1, "b1"},
		{"c1", 1, "b2"},
		{"b5", 500, "b3 b4"}, // overdraws
		{"d1", 600, "b5"},
		{"c2", 50, "d1"},
		{"c3", 50, "c1 c2"},
	} {
		dropped = nil
		if r.put(step.id, step.id, step.bytes); strings.Join(dropped, " ") != step.drops {
			t.Errorf("%s dropped %q, want %q", step.id, dropped, step.drops)
		}
	}
}

func TestOthersCannotPushOutHandlesOrTickets(t *testing.T) {
	_, _, as := twoUsers(t, activity.Config{})
	ada, bob := as("ada"), as("bob")
	padded := func(bytes int) string { return "SELECT 1 -- " + strings.Repeat("x", bytes) }
	prepared := must(ada.Prepare(ada.ctx, "SELECT 2"))
	info := must(ada.Execute(ada.ctx, padded(maxTicketStatement))) // only the registry has it
	const size = 1 << 20
	first, firstInfo := must(bob.Prepare(bob.ctx, padded(size))), must(bob.Execute(bob.ctx, padded(size)))
	for range maxPreparedBytes / treeBytesPerByte / size {
		must(must(bob.Prepare(bob.ctx, padded(size))).Execute(bob.ctx))
	}
	expectStatus(t, errorOf(first.Execute(bob.ctx)), codes.NotFound, "prepare it again")
	_, _, err := bob.read(firstInfo.Endpoint[0].Ticket)
	expectStatus(t, err, codes.NotFound, "run the query again")
	ada.expect(info, "1")
	ada.expect(must(prepared.Execute(ada.ctx)), "2")
}

func TestListingsCountAgainstTheirUser(t *testing.T) {
	_, _, as := twoUsers(t, activity.Config{MaxRunningPerUser: 1})
	ada, bob := as("ada"), as("bob")
	ada.update("CREATE TABLE t (id INT)")
	ada.open(endlessWork)
	ada.awaitListed(1, "state = 'running' AND text = '"+endlessWork+"'")
	for _, info := range []*flight.FlightInfo{
		must(ada.GetTables(ada.ctx, &arrowsql.GetTablesOpts{})),
		must(ada.GetDBSchemas(ada.ctx, &arrowsql.GetDBSchemasOpts{})),
		must(ada.GetPrimaryKeys(ada.ctx, arrowsql.TableRef{Table: "t"})),
	} {
		_, _, err := ada.read(info.Endpoint[0].Ticket)
		expectStatus(t, err, codes.ResourceExhausted, "--max-running-per-user")
		bob.records(info)
	}
	listed := func(c client) error {
		return errorOf(must(c.Client.Client.ListFlights(c.ctx, &flight.Criteria{})).Recv())
	}
	expectStatus(t, listed(ada), codes.ResourceExhausted, "--max-running-per-user")
	if err := listed(bob); err != nil {
		t.Error(err)
	}
	ada.records(must(ada.GetSqlInfo(ada.ctx, nil))) // a driver can still connect
	ada.expect(must(ada.GetCatalogs(ada.ctx)), "paimon")
}

func TestUnreadListingIsSeenAndCancelled(t *testing.T) {
	server := startServer(t)
	slow, other := server.connect(), server.connect()
	for n := range 40 {
		other.update(fmt.Sprintf("CREATE TABLE t%d (id INT COMMENT '%s')", n, strings.Repeat("x", 500_000)))
	}
	must(slow.Client.Client.ListFlights(slow.ctx, &flight.Criteria{}))
	other.update("KILL " + other.awaitListed(1, "kind = 'metadata' AND state = 'waiting for client' AND memory_bytes > 20000000")[0])
	other.awaitListed(0, "kind = 'metadata'")
}

func TestCallsBeyondMaxStreamsWait(t *testing.T) {
	server := startServer(t, func(c *Config) { c.MaxStreams = 2 })
	full, other := server.connect(), server.connect()
	full.open(endlessRows)
	info, reader := full.open(endlessRows)
	impatient, cancel := context.WithTimeout(full.ctx, 100*time.Millisecond)
	defer cancel()
	expectStatus(t, errorOf(full.Execute(impatient, "SELECT 1")), codes.DeadlineExceeded, "")
	other.awaitListed(2, "text = '"+endlessRows+"'")
	must(other.CancelFlightInfo(other.ctx, &flight.CancelFlightInfoRequest{Info: info}))
	expectStatus(t, readToEnd(reader), codes.Canceled, "on request")
	full.expectQuery("SELECT 1", "1")
}

//nolint:staticcheck // the older action is what is tested
func TestCancelQueryStopsOnlyTheCallersStreams(t *testing.T) {
	_, _, as := twoUsers(t, activity.Config{})
	ada, bob := as("ada"), as("bob")
	info, reader := ada.open(endlessRows)
	ada.awaitListed(1, "text = '"+endlessRows+"'")
	if got := must(bob.CancelQuery(bob.ctx, info)); got != arrowsql.CancelResultNotCancellable {
		t.Errorf("another user got %s", got)
	}
	if got := must(ada.CancelQuery(ada.ctx, info)); got != arrowsql.CancelResultCancelled {
		t.Errorf("got %s", got)
	}
	expectStatus(t, readToEnd(reader), codes.Canceled, "on request")
}

func TestSessionOutlivesItsDatabase(t *testing.T) {
	_, file, as := twoUsers(t, activity.Config{})
	owner := as("ada")
	owner.update("CREATE TABLE t (id INT)", "CREATE DATABASE dropped", "CREATE DATABASE revoked")
	byUse, byHeader, revoked := as("ada"), as("ada").withHeader("database", "dropped"), as("bob")
	for _, c := range []client{byUse, byHeader, revoked} {
		must(c.GetSqlInfo(c.ctx, nil)) // brings the session's cookie
		c.expectQuery("SELECT 1", "1")
	}
	byUse.update("USE dropped")
	revoked.update("USE revoked")
	owner.update("DROP DATABASE dropped")
	file.Edit(func(f *users.File) { f.Users["bob"].Grants = []auth.Grant{must(auth.ParseGrant("write:default.*"))} })
	await(t, "the new grants", func() bool { return errorOf(revoked.Execute(revoked.ctx, "SHOW TABLES IN revoked")) != nil })
	for c, database := range map[*client]string{&byUse: "dropped", &byHeader: "dropped", &revoked: "revoked"} {
		for _, text := range []string{"SELECT * FROM t", "SHOW TABLES", "INSERT INTO t VALUES (1)", "CREATE TABLE u (id INT)", "USE " + database} {
			expectStatus(t, errorOf(c.Execute(c.ctx, text)), codes.NotFound, database)
		}
		c.expectQuery("SELECT count(*) FROM `default`.t", "0")
		c.update("SET endpoints = 1")
		c.expectDatabase(database)
		c.update("USE `default`")
		c.expectQuery("SELECT count(*) FROM t", "0")
	}
}
