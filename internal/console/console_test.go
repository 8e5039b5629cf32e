package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/auth/login"
	"github.com/flightd/flightd/internal/auth/logintest"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func TestCells(t *testing.T) {
	p := newPage(t, nil)
	for expression, want := range map[string]any{
		"9223372036854775807": "9223372036854775807",
		"CAST('12345678901234567890.123456789' AS DECIMAL(38, 10))": "12345678901234567890.1234567890",
		"NULL":                         nil,
		"''":                           "",
		"'\"\\\n\x01é😀</script>'":      "\"\\\n\x01é😀</script>",
		"X'41FF'":                      `A\xFF`,
		"DATE '2024-02-29'":            "2024-02-29",
		"[9007199254740993, NULL]":     "[9007199254740993,null]",
		"[CAST('nan' AS DOUBLE), 1.5]": `["nan",1.5]`,
		`{'a"': ['x'], 'b': true}`:     `{"a\"":["x"],"b":true}`,
		"map(1, 'x', 2, NULL)":         `{"1":"x","2":null}`,
		"CAST('<svg>' AS BLOB)":        map[string]any{"size": 5.0, "type": "", "base64": "PHN2Zz4="},
	} {
		if got := p.run("SELECT " + expression).Rows[0][0]; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v, want %#v", expression, got, want)
		}
	}
}

func TestVariants(t *testing.T) {
	const noKeys, int8Of42 = "\x01\x00\x00", "\x0c\x2a"
	v := vector.Of(types.VariantType, []types.Value{int8Of42, noKeys}, []types.Value{int8Of42[:1], noKeys})
	var c cells
	if got := string(c.appendCell(nil, v, 0)); got != `"42"` || c.err != nil {
		t.Errorf("got %s, %v", got, c.err)
	}
	if c.appendCell(nil, v, 1); c.err == nil {
		t.Error("a damaged value passed")
	}
}

func TestCaps(t *testing.T) {
	p := newPage(t, nil)
	for _, rows := range []int{maxRows, maxRows + 1, 1e12} {
		if got := p.run(fmt.Sprintf("SELECT * FROM generate_series(1, %d)", rows)); len(got.Rows) != maxRows || got.Capped != (rows > maxRows) {
			t.Errorf("of %d rows came %d, capped: %v", rows, len(got.Rows), got.Capped)
		}
	}
	const wide = "SELECT repeat('x', 1048576) FROM generate_series(1, 100)"
	if got := p.call("query", queryRequest{SQL: wide}).body; len(got)>>20 != maxResultBytes>>20 || !strings.Contains(got, `"capped":true`) {
		t.Errorf("wide rows came as %d bytes", len(got))
	}
	if got := p.call("query", queryRequest{SQL: strings.Repeat(" ", maxRequestBytes)}); got.status != http.StatusTooManyRequests {
		t.Errorf("a long statement: %d %s", got.status, got.body)
	}
}

func TestStateIsTheClients(t *testing.T) {
	p := newPage(t, nil)
	got := p.run("CREATE DATABASE d", "USE d", "CREATE TABLE t AS SELECT 1 AS id", "INSERT INTO t VALUES (2)", "SET 'scan.snapshot-id' = '1'", "SELECT * FROM t")
	if fmt.Sprint(got.Rows) != "[[1]]" {
		t.Errorf("got %v", got.Rows)
	}
	if other := p.run("SELECT count(*) FROM d.t"); fmt.Sprint(other.Rows) != "[[2]]" || other.State.Database != "default" {
		t.Errorf("another page got %+v", other)
	}
}

func TestCancel(t *testing.T) {
	p := newPage(t, nil)
	const endless = "SELECT sum(a % 7) FROM generate_series(1, 1000000000000) t(a)"
	waitFor := func(running int) {
		for deadline := time.Now().Add(20 * time.Second); len(p.engine.Activity().List(auth.Everyone)) != running; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("%d statements never ran", running)
			}
		}
	}
	s := p.start(queryRequest{SQL: endless, ID: "a"})
	waitFor(1)
	p.call("cancel", map[string]string{"id": "a"})
	if got := s.rest().Error; !strings.Contains(got, "cancelled on request") {
		t.Errorf("got %q", got)
	}
	s = p.start(queryRequest{SQL: endless})
	waitFor(1)
	s.Close()
	waitFor(0)
}

func withLogins(t *testing.T) page {
	file := logintest.NewUsers(t)
	file.Add("ada", "her password", "write:*")
	file.Add("bob", "his password", "read:default.other")
	return newPage(t, must(login.New(login.Config{UsersFile: file.Path})))
}

func TestALoginNeedsBothSecretsAndEndsAtLogout(t *testing.T) {
	nobody := withLogins(t)
	if got := nobody.call("login", map[string]string{"name": "ada", "password": "no"}); got.status != 401 || got.header.Get("Set-Cookie") != "" {
		t.Errorf("a wrong password: %+v", got)
	}
	ada, bob := nobody.logIn("ada", "her password"), nobody.logIn("bob", "his password")
	for name, p := range map[string]page{
		"nothing": nobody, "no cookie": ada.with("Cookie", ""), "no token": ada.with(tokenHeader, ""), "another's cookie": ada.with("Cookie", bob.headers["Cookie"]),
	} {
		if got := p.call("query", queryRequest{SQL: "SELECT 1"}); got.status != 401 {
			t.Errorf("%s: %+v", name, got)
		}
	}
	ada.run("CREATE TABLE t (id INT)")
	follower := ada.start(queryRequest{SQL: "SELECT id FROM paimon_follow('t', 0)"})
	follower.next()
	ada.run("INSERT INTO t VALUES (7)")
	if got := follower.next().Rows; fmt.Sprint(got) != "[[7]]" {
		t.Errorf("the follower got %v", got)
	}
	ada.call("logout", nil)
	if got := follower.rest().Error; !strings.Contains(got, "log in") || ada.call("about", nil).status != 401 || bob.call("about", nil).status != 200 {
		t.Errorf("after the logout the follower got %q", got)
	}
}

func TestAUsersLoginsEndOnlyTheirOwnOldest(t *testing.T) {
	var s sessions
	s.start(login.Login{Name: "bob"}, "")
	for range 2 * sessionsPerUser {
		s.start(login.Login{Name: "ada"}, "")
	}
	counts := map[string]int{}
	for _, each := range s.live {
		counts[each.login.Name]++
	}
	if counts["ada"] != sessionsPerUser || counts["bob"] != 1 {
		t.Errorf("got %v", counts)
	}
}

func TestBlobLinks(t *testing.T) {
	nobody := withLogins(t)
	ada := nobody.logIn("ada", "her password")
	const markup = "<html><script>alert(1)</script>"
	row := ada.run("CREATE TABLE t (id INT, b BLOB)", "INSERT INTO t VALUES (1, '"+markup+"')", "SELECT b, [b] FROM t").Rows[0]
	if strings.Contains(string(must(json.Marshal(row))), "base64") {
		t.Errorf("a stored blob was read for the result: %v", row)
	}
	for _, cell := range []any{row[0], row[1].(map[string]any)["blobs"].([]any)[0]} {
		link := cell.(map[string]any)["url"].(string)
		got := ada.with(tokenHeader, "").fetch("GET", link, nil)
		if got.body != markup || got.header.Get("Content-Type") != "application/octet-stream" || !strings.HasPrefix(got.header.Get("Content-Security-Policy"), "sandbox") {
			t.Errorf("got %+v", got)
		}
	}
	link := row[0].(map[string]any)["url"].(string)
	statuses := []int{
		nobody.fetch("GET", link, nil).status, nobody.logIn("bob", "his password").fetch("GET", link, nil).status,
		ada.fetch("GET", link[:len(link)-4], nil).status, ada.with("Sec-Fetch-Site", "same-site").fetch("GET", link, nil).status,
		ada.call("logout", nil).status, ada.fetch("GET", link, nil).status,
	}
	if fmt.Sprint(statuses) != "[401 401 404 403 200 401]" {
		t.Errorf("got %v", statuses)
	}
}

func TestOtherOrigins(t *testing.T) {
	p := newPage(t, nil)
	link := p.with("Sec-Fetch-Site", "cross-site").with("Sec-Fetch-Dest", "document")
	for want, from := range map[int][]page{
		403: {link, p.with("Origin", "http://other.test"), p.with("Sec-Fetch-Site", "same-site")},
		421: {p.with("Host", "rebound.test")},
		400: {p.with("Content-Type", "text/plain")},
	} {
		for _, other := range from {
			if got := other.call("query", queryRequest{SQL: "CREATE DATABASE d"}); got.status != want {
				t.Errorf("%v: got %+v", other.headers, got)
			}
		}
	}
	p.run("CREATE DATABASE d")
	if got := link.fetch("GET", "", nil); got.status != 200 || got.header.Get("Content-Security-Policy") != policy {
		t.Errorf("a link to the page: %+v", got)
	}
	if got := link.with("Sec-Fetch-Dest", "iframe").fetch("GET", "", nil); got.status != 403 {
		t.Errorf("a frame: %+v", got)
	}
}
