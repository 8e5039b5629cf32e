package flightsql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"

	"github.com/flightd/flightd/internal/auth/login"
	"github.com/flightd/flightd/internal/auth/logintest"
)

const adasPassword = "her password"

// loginServer has a database "other". ada has a password, and bob a token.
func loginServer(t *testing.T) (server *testServer, ada, bob string) {
	file := logintest.NewUsers(t)
	file.Add("ada", adasPassword, "write:*")
	file.Add("bob", "", "read:*")
	ada, bob = logintest.Basic("ada", adasPassword), "Bearer "+file.Token("bob", 0)
	logins := must(login.New(login.Config{UsersFile: file.Path}))
	server = startServer(t, func(c *Config) { c.Logins = logins })
	server.connect().withHeader("authorization", ada).update("CREATE DATABASE other")
	return server, ada, bob
}

// handshake returns the session's token, from the headers, where Java looks for it.
func (c client) handshake(authorization string) string {
	stream := must(c.Client.Client.Handshake(c.withHeader("authorization", authorization).ctx))
	_ = stream.CloseSend()
	header := must(stream.Header())
	if _, err := stream.Recv(); !errors.Is(err, io.EOF) {
		c.t.Fatal(err)
	}
	return strings.TrimPrefix(header.Get("authorization")[0], "Bearer ")
}

func (c client) withSession(token string) client {
	return c.withHeader("authorization", "Bearer "+token)
}

func (c client) withCookie(token string) client {
	return c.withHeader("cookie", sessionCookie+"="+token)
}

func (c client) expectDatabase(want string) {
	c.t.Helper()
	result, err := c.GetSessionOptions(c.ctx, &flight.GetSessionOptionsRequest{})
	if got := result.GetSessionOptions()[schemaOption].GetStringValue(); got != want {
		c.t.Errorf("the database is %q, want %q: %v", got, want, err)
	}
}

func (c client) expectNoLogin(text string) {
	c.t.Helper()
	expectStatus(c.t, errorOf(c.Execute(c.ctx, "SELECT 1")), codes.Unauthenticated, text)
}

func TestEveryWayOfKeepingASession(t *testing.T) {
	server, ada, bob := loginServer(t)
	c := server.connect()
	for _, credentials := range []string{ada, bob} {
		token := c.handshake(credentials)
		c.withSession(token).update("USE other")
		repeating := c.withHeader("authorization", credentials)
		for _, same := range []client{c.withSession(token), c.withCookie(token), repeating.withSession(token), repeating.withCookie(token)} {
			same.expectDatabase("other")
		}
		repeating.expectDatabase("default")
		expectStatus(t, errorOf(repeating.Execute(repeating.ctx, "USE other")), codes.InvalidArgument, "need a session")
		c.withSession(c.withCookie(token).handshake(credentials)).expectDatabase("default")
	}
}

func TestASessionStaysWithItsUser(t *testing.T) {
	server, ada, bob := loginServer(t)
	c := server.connect()
	token := c.handshake(ada)
	c.withSession(token).update("USE other")

	asBob := c.withHeader("authorization", bob)
	for _, mixed := range []client{asBob.withCookie(token), asBob.withSession(token)} {
		mixed.expectDatabase("default")
		expectStatus(t, errorOf(mixed.ExecuteUpdate(mixed.ctx, "CREATE DATABASE d")), codes.PermissionDenied, "")
		must(mixed.CloseSession(mixed.ctx, &flight.CloseSessionRequest{}))
	}
	c.withSession(token).expectDatabase("other")
	c.withHeader("authorization", "Bearer wrong").withCookie(token).expectNoLogin("unknown")
	asBob.withHeader("authorization", ada).expectNoLogin("two different credentials")

	id, sealed, _ := strings.Cut(token, ".")
	bobsID, _, _ := strings.Cut(c.handshake(bob), ".")
	restarted, _, _ := loginServer(t)
	for _, altered := range []string{id, id + ".", bobsID + "." + sealed, token[:len(token)-2], token + "!", restarted.connect().handshake(ada)} {
		c.withSession(altered).expectNoLogin("expired")
		c.withHeader("authorization", ada).withCookie(altered).expectNoLogin("expired")
	}
}

func TestAClosedSessionIsNoLogin(t *testing.T) {
	server, ada, _ := loginServer(t)
	c := server.connect()
	token := c.handshake(ada)
	must(c.CloseSession(c.withSession(token).ctx, &flight.CloseSessionRequest{}))
	c.withSession(token).expectNoLogin("closed")
	c.withHeader("authorization", ada).withCookie(token).expectDatabase("default")
}

func TestGuessesSpareASessionThatRepeatsItsPassword(t *testing.T) {
	server, ada, bob := loginServer(t)
	c := server.connect()
	token := c.handshake(ada)
	for n := range 12 {
		c.withHeader("authorization", logintest.Basic("ada", fmt.Sprint(n))).expectNoLogin("")
	}
	repeating := c.withHeader("authorization", ada)
	repeating.withCookie(c.handshake(bob)).expectNoLogin("too many failed logins")
	repeating.withCookie(token).expectDatabase("default")
}

func TestUserSessionsExpireApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := logintest.NewUsers(t)
		file.Add("ada", "")
		file.Add("bob", "")
		secrets := map[string]string{"ada": file.Token("ada", 0), "bob": file.Token("bob", 0)}
		u := newUserSessions(must(login.New(login.Config{UsersFile: file.Path})))
		use := func(token string) error {
			return errorOf(u.identify(metadata.NewIncomingContext(t.Context(), metadata.Pairs("authorization", "Bearer "+token))))
		}
		open := func(user string) string {
			time.Sleep(time.Millisecond)
			u.of(user)
			opener, _, err := u.logins.Authenticate(t.Context(), login.Credentials{Authorization: "Bearer " + secrets[user]})
			token := must(u.sealToken(newToken(), must(opener, err)))
			return must(token, use(token))
		}
		adas, bobsFirst := open("ada"), open("bob")
		for range maxSessionsPerUser {
			open("bob")
		}
		if use(adas) != nil || !errors.Is(use(bobsFirst), errSessionExpired) {
			t.Errorf("ada's: %v; bob's first: %v", use(adas), use(bobsFirst))
		}
		if time.Sleep(sessionIdleTime + time.Second); !errors.Is(use(adas), errSessionExpired) {
			t.Error("an idle session goes on")
		}
	})
}

func (s *testServer) dialRaw() *grpc.ClientConn {
	connection := must(grpc.NewClient(s.address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	s.t.Cleanup(func() { connection.Close() })
	return connection
}

// A call that has sent no message can only be refused by a server that does not wait for one.
func TestCallsAreRefusedBeforeTheirRequestIsRead(t *testing.T) {
	server, _, _ := loginServer(t)
	connection, service := server.dialRaw(), pb.FlightService_ServiceDesc
	var methods []string
	for _, m := range service.Methods {
		methods = append(methods, m.MethodName)
	}
	for _, s := range service.Streams {
		methods = append(methods, s.StreamName)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, method := range methods {
		stream := must(connection.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/"+service.ServiceName+"/"+method))
		expectStatus(t, stream.RecvMsg(&flight.Empty{}), codes.Unauthenticated, "needs a login")
	}
}

func TestHealthNeedsNoLoginAndTakesLittle(t *testing.T) {
	server, _, _ := loginServer(t)
	health, ctx := healthpb.NewHealthClient(server.dialRaw()), t.Context()
	if got := must(health.Check(ctx, &healthpb.HealthCheckRequest{})).Status; got != healthpb.HealthCheckResponse_SERVING {
		t.Errorf("got %v", got)
	}
	expectStatus(t, errorOf(health.Check(ctx, &healthpb.HealthCheckRequest{Service: "other"})), codes.NotFound, "")
	large := &healthpb.HealthCheckRequest{Service: strings.Repeat("x", 1<<20)}
	expectStatus(t, errorOf(health.Check(ctx, large)), codes.ResourceExhausted, "4096 bytes")
	expectStatus(t, errorOf(must(health.Watch(ctx, large)).Recv()), codes.ResourceExhausted, "4096 bytes")
	padded := metadata.AppendToOutgoingContext(ctx, "padding", strings.Repeat("x", maxHeaderBytes))
	expectStatus(t, errorOf(health.Check(padded, &healthpb.HealthCheckRequest{})), codes.Internal, "header list size")
}
