package flightsql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/auth/login"
	"github.com/flightd/flightd/internal/auth/logintest"
	"github.com/flightd/flightd/internal/auth/users"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage"
)

const keyTable = "CREATE TABLE t (id INT, v STRING, PRIMARY KEY (id) NOT ENFORCED) WITH ('bucket' = '1')"

// followed is an open result of paimon_follow.
type followed struct {
	t      *testing.T
	reader *flight.Reader
	rows   []string // read, and not yet taken
}

func (c client) follow(text string) *followed {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.ctx, time.Minute)
	c.t.Cleanup(cancel)
	c.ctx = ctx
	_, reader := c.open(text)
	return &followed{t: c.t, reader: reader}
}

func (f *followed) next() string {
	f.t.Helper()
	for len(f.rows) == 0 {
		if !f.reader.Next() {
			f.t.Fatalf("the stream ended: %v", f.reader.Err())
		}
		f.rows = spell([]arrow.RecordBatch{f.reader.RecordBatch()})
	}
	row := strings.ReplaceAll(f.rows[0], " (null)", "")
	f.rows = f.rows[1:]
	return row
}

func (f *followed) expect(want ...string) {
	f.t.Helper()
	for i := range want {
		if got := f.next(); got != want[i] {
			f.t.Fatalf("row %d is %q, want %q", i, got, want)
		}
	}
}

// expectEnd wants an error before any further row.
func (f *followed) expectEnd(code codes.Code, text string) {
	f.t.Helper()
	if len(f.rows) > 0 || f.reader.Next() {
		f.t.Fatalf("got more rows, want %s", code)
	}
	expectStatus(f.t, f.reader.Err(), code, text)
}

func TestFollowSendsRowsAndThenChanges(t *testing.T) {
	c := startServer(t).connect()
	c.update(keyTable)
	empty := c.follow("SELECT * FROM paimon_follow('t')")
	empty.expect("COMMIT 0")
	c.update("INSERT INTO t VALUES (1, 'a'), (2, 'b')", "INSERT INTO t VALUES (1, 'c')")
	empty.expect("+I 1 1 a", "+I 1 2 b", "COMMIT 1", "+I 2 1 c", "COMMIT 2")

	c.update("CREATE VIEW live AS SELECT _ROW_KIND AS kind, _SNAPSHOT_ID AS at, id, 7 AS seven FROM paimon_follow('default.t', 2)")
	all := c.follow("SELECT * FROM paimon_follow('t') ")
	resumed := c.follow("SELECT * FROM paimon_follow('t', after_snapshot => 1, marks => false)")
	filtered := c.follow("WITH f AS (SELECT * FROM live) SELECT * FROM f WHERE id = 4")
	limited := c.follow("SELECT id FROM paimon_follow('t', 2) LIMIT 2")
	c.update("INSERT INTO t VALUES (3, 'd')", "CALL sys.compact('t')", "ALTER TABLE t SET ('snapshot.time-retained' = '2 h')",
		"INSERT INTO t VALUES (4, 'e')")
	got := []string{all.next(), all.next()}
	if slices.Sort(got); fmt.Sprint(got) != "[+I 2 1 c +I 2 2 b]" {
		t.Errorf("the table's rows are %q", got)
	}
	all.expect("COMMIT 2", "+I 3 3 d", "COMMIT 3", "COMMIT 4", "+I 5 4 e", "COMMIT 5")
	resumed.expect("+I 2 1 c", "+I 3 3 d", "+I 5 4 e")
	filtered.expect("COMMIT 3", "COMMIT 4", "+I 5 4 7", "COMMIT 5")
	limited.expect("3", "4")
	if err := readToEnd(limited.reader); err != nil {
		t.Error(err)
	}
}

func TestFollowRefusesWhatNeedsAnEnd(t *testing.T) {
	c := startServer(t).connect()
	c.update(keyTable, "CREATE VIEW v AS SELECT * FROM t")
	for text, want := range map[string]string{
		"SELECT count(*) FROM $":                                     "an aggregate",
		"SELECT DISTINCT v FROM $":                                   "DISTINCT",
		"SELECT * FROM $ ORDER BY id LIMIT 1":                        "ORDER BY",
		"SELECT rank() OVER (ORDER BY id) FROM $":                    "a window function",
		"SELECT * FROM t JOIN $ f USING (id)":                        "a join",
		"SELECT * FROM t WHERE id IN (SELECT id FROM $)":             "a subquery",
		"SELECT (SELECT id FROM $ LIMIT 1)":                          "never end",
		"SELECT id FROM t UNION ALL SELECT id FROM $":                "a set operation",
		"WITH f AS (SELECT id FROM $) SELECT * FROM f, f AS g":       "read more than once",
		"INSERT INTO t SELECT id, v FROM $":                          "writing the rows",
		"CREATE TABLE u AS SELECT id FROM $":                         "writing the rows",
		"DELETE FROM t WHERE id IN (SELECT id FROM $)":               "writing the rows",
		"EXPLAIN ANALYZE SELECT * FROM $":                            "EXPLAIN ANALYZE",
		"SELECT * FROM paimon_follow('v')":                           "is a view",
		"SELECT * FROM paimon_follow('`t$snapshots`')":               "system table",
		"SELECT * FROM paimon_follow()":                              "needs a table",
		"SELECT * FROM paimon_follow('t', -1)":                       "after_snapshot",
		"SELECT * FROM paimon_follow('t', 1)":                        "no snapshot 1",
		"SELECT * FROM paimon_follow('t', exakt => true)":            `did you mean "exact"`,
		"SELECT * FROM paimon_follow('t', 1, after_snapshot => 1)":   "twice",
		"SELECT * FROM paimon_follow(after_snapshot => 1, 't')":      "names for all arguments",
		"SELECT * FROM paimon_incremental_query('t', 1, `end` => 2)": "named argument",
	} {
		info, err := c.Execute(c.ctx, strings.Replace(text, " $", " paimon_follow('t')", 1))
		if err == nil {
			_, _, err = c.read(info.Endpoint[0].Ticket)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	c.expectQuery("SELECT * FROM paimon_follow('t') WHERE 1 = 0")
}

func TestFollowIsExactWhereUpsertsWouldMislead(t *testing.T) {
	c := startServer(t).connect()
	c.update(keyTable, "INSERT INTO t VALUES (1, 'a')",
		"CREATE TABLE sums (id INT, n INT, PRIMARY KEY (id) NOT ENFORCED) WITH ('bucket' = '1', 'merge-engine' = 'aggregation', "+
			"'fields.n.aggregate-function' = 'sum')",
		"CREATE TABLE moving (id INT, p INT, PRIMARY KEY (id) NOT ENFORCED) PARTITIONED BY (p)",
		"CREATE TABLE log (id INT)")
	exact := c.follow("SELECT * FROM paimon_follow('t', 1, exact => true)")
	byValue := c.follow("SELECT * FROM paimon_follow('t', 1) WHERE v = 'a'")
	keyless := c.follow("SELECT _ROW_KIND, v FROM paimon_follow('t', 1)")
	plain := c.follow("SELECT * FROM paimon_follow('t', 1)")
	c.update("INSERT INTO t VALUES (1, 'b')", "INSERT OVERWRITE t VALUES (2, 'a')", "TRUNCATE TABLE t")
	exact.expect("-U 2 1 a", "+U 2 1 b", "COMMIT 2", "-D 3 1 b", "+I 3 2 a", "COMMIT 3", "-D 4 2 a", "COMMIT 4")
	byValue.expect("-U 2 1 a", "COMMIT 2", "+I 3 2 a", "COMMIT 3", "-D 4 2 a", "COMMIT 4")
	keyless.expect("-U a", "+U b", "COMMIT")
	plain.expect("+I 2 1 b", "COMMIT 2", "-D 3 1 b", "+I 3 2 a", "COMMIT 3", "-D 4 2 a", "COMMIT 4")

	c.update("INSERT INTO sums VALUES (1, 2)", "INSERT INTO sums VALUES (1, 3)", "CALL sys.compact('sums')")
	c.follow("SELECT * FROM paimon_follow('sums', 0)").expect("+I 1 1 2", "COMMIT 1", "-U 2 1 2", "+U 2 1 5", "COMMIT 2", "COMMIT 3")

	c.update("INSERT INTO log VALUES (1), (2)", "DELETE FROM log WHERE id = 1")
	c.follow("SELECT * FROM paimon_follow('log', 1)").expect("-D 2 1", "COMMIT 2")

	c.update("INSERT INTO moving VALUES (1, 1)", "INSERT INTO moving VALUES (1, 2)", "INSERT INTO moving VALUES (1, 1)")
	moves := c.follow("SELECT left(_ROW_KIND, 1), p FROM paimon_follow('moving', 1)")
	moves.expect("- 1", "+ 2", "- 2", "+ 1")
}

func TestFollowEndsWhenHistoryChanges(t *testing.T) {
	for name, test := range map[string]struct {
		statements []string
		code       codes.Code
		text       string
	}{
		"rollback": {[]string{"CALL sys.rollback('t', 1)"}, codes.Aborted, "snapshot 2 was rolled back"},
		"drop":     {[]string{"DROP TABLE t"}, codes.NotFound, "dropped"},
		"rename":   {[]string{"ALTER TABLE t RENAME TO u"}, codes.NotFound, "renamed"},
		"column":   {[]string{"ALTER TABLE t ADD COLUMN w INT", "INSERT INTO t VALUES (3, 'c', 0)"}, codes.Aborted, "after_snapshot => 2"},
	} {
		t.Run(name, func(t *testing.T) {
			c := startServer(t).connect()
			c.update(keyTable, "INSERT INTO t VALUES (1, 'a')", "INSERT INTO t VALUES (2, 'b')")
			f := c.follow("SELECT * FROM paimon_follow('t', 1)")
			f.expect("+I 2 2 b", "COMMIT 2")
			c.update(test.statements...)
			f.expectEnd(test.code, test.text)
		})
	}
}

func TestFollowNoticesIdsThatWereUsedAgain(t *testing.T) {
	refill := []string{"INSERT INTO t VALUES (7, 'x')", "INSERT INTO t VALUES (8, 'y')", "INSERT INTO t VALUES (9, 'z')"}
	for want, statements := range map[string][]string{"rolled back": {"CALL sys.rollback('t', 1)"}, "replaced by another": {"DROP TABLE t", keyTable}} {
		c := startServer(t).connect()
		c.update(keyTable, "INSERT INTO t VALUES (1, 'a')", "INSERT INTO t VALUES (2, 'b')")
		info := must(c.Execute(c.ctx, "SELECT * FROM paimon_follow('t') WHERE id = 0"))
		c.update(slices.Concat(statements, refill)...)
		_, _, err := c.read(info.Endpoint[0].Ticket)
		expectStatus(t, err, codes.Aborted, want)
	}
}

func TestFollowAfterAnExpiredSnapshot(t *testing.T) {
	c := startServer(t).connect()
	c.update(keyTable, "INSERT INTO t VALUES (1, 'a')", "INSERT INTO t VALUES (2, 'b')", "INSERT INTO t VALUES (1, 'c')",
		"CALL sys.expire_snapshots(`table` => 't', retain_max => 1, retain_min => 1)")
	for _, arguments := range []string{"0", "1", "2, exact => true"} {
		c.follow("SELECT * FROM paimon_follow('t', "+arguments+")").expectEnd(codes.NotFound, "the earliest left is 3")
	}
	c.follow("SELECT * FROM paimon_follow('t', 2)").expect("+I 3 1 c", "COMMIT 3")
}

func TestFollowFindsAnotherWritersCommits(t *testing.T) {
	server := startServer(t)
	c := server.connect()
	c.update(keyTable)
	f := c.follow("SELECT * FROM paimon_follow('t')")
	f.expect("COMMIT 0")
	fs := must(storage.NewLocal(server.dir))
	other := engine.New(engine.Config{Catalog: catalog.NewFilesystem(fs, nil), FS: fs, Budget: memory.NewBudget(64 << 20)})
	defer other.Close()
	must(must(other.NewSession(auth.Everyone).Prepare(t.Context(), "INSERT INTO t VALUES (1, 'a')")).Execute(t.Context(), nil))
	f.expect("+I 1 1 a", "COMMIT 1")
}

func TestStalledFollowerDelaysNobodyAndMissesNothing(t *testing.T) {
	const commits, rows = 6, 150_000
	limits := activity.Config{MaxRunning: 1, MaxQueued: 9, MaxFollowers: 2}
	server := startLimited(t, limits, func(c *Config) { c.StallTime, c.Drain = time.Millisecond, time.Hour })
	c, impatient := server.connect(), server.connect(flight.NewClientCookieMiddleware())
	c.update("CREATE TABLE t (id BIGINT, v STRING) WITH ('write-only' = 'true')")
	impatient.expectQuery("SELECT 1", "1")
	impatient.update("SET 'statement-timeout' = '500 ms'")
	stalled := impatient.follow("SELECT * FROM paimon_follow('t', 0)")
	live := c.follow("SELECT * FROM paimon_follow('t', 0) WHERE id = 5")
	c.awaitListed(2, "state = 'following'")
	c.follow("SELECT * FROM paimon_follow('t')").expectEnd(codes.ResourceExhausted, "--max-followers")
	for id := 1; id <= commits; id++ {
		c.update(fmt.Sprintf("INSERT INTO t SELECT range, repeat('x', 40) FROM range(%d)", rows))
		live.expect(fmt.Sprint("+I ", id, " 5 ", strings.Repeat("x", 40)), fmt.Sprint("COMMIT ", id))
	}
	c.awaitListed(1, fmt.Sprint("state = 'waiting for client' AND elapsed_ms > 600 AND row_count < ", commits*rows))
	for got := int64(0); got < commits*(rows+1); got += stalled.reader.RecordBatch().NumRows() {
		if !stalled.reader.Next() {
			t.Fatalf("the stream ended after %d rows: %v", got, stalled.reader.Err())
		}
	}
	c.update("KILL " + c.awaitListed(1, "state = 'following' AND text LIKE '%id = 5'")[0])
	live.expectEnd(codes.Canceled, "after_snapshot => 6")
	server.stop()
	stalled.expectEnd(codes.Unavailable, "after_snapshot => 6")
}

func TestFollowerEndsWithItsGrant(t *testing.T) {
	file := logintest.NewUsers(t)
	file.Add("ada", "", "write:*")
	file.Add("bob", "", "read:default.t", "read:default.u")
	ada, bob := "Bearer "+file.Token("ada", 0), "Bearer "+file.Token("bob", 0)
	logins := must(login.New(login.Config{UsersFile: file.Path}))
	server := startServer(t, func(c *Config) { c.Logins = logins })
	writer, reader := server.connect().withHeader("authorization", ada), server.connect().withHeader("authorization", bob)
	writer.update(keyTable, "CREATE TABLE u (id INT)", "CREATE TABLE secret (id INT)")
	expectStatus(t, errorOf(reader.Execute(reader.ctx, "SELECT * FROM paimon_follow('secret')")), codes.NotFound, "not found")
	lost, kept := reader.follow("SELECT * FROM paimon_follow('t')"), reader.follow("SELECT * FROM paimon_follow('u')")
	lost.expect("COMMIT 0")
	file.Edit(func(f *users.File) { f.Users["bob"].Grants = []auth.Grant{must(auth.ParseGrant("read:default.u"))} })
	lost.expectEnd(codes.PermissionDenied, "may no longer read")
	writer.update("INSERT INTO u VALUES (1)")
	kept.expect("COMMIT 0", "+I 1 1", "COMMIT 1")
	file.Edit(func(f *users.File) { f.Users["bob"].Tokens = nil })
	kept.expectEnd(codes.Unauthenticated, "the login has ended")
}

func TestFollowLoadsBlobsAndNestedValues(t *testing.T) {
	c := startServer(t).connect()
	c.update("CREATE TABLE t (id INT NOT NULL, image BLOB, tags ARRAY<INT>)")
	payloads, elements := c.follow("SELECT * FROM paimon_follow('t')"), c.follow("SELECT _ROW_KIND, e FROM paimon_follow('t'), unnest(tags) AS u (e)")
	c.update("INSERT INTO t VALUES (1, X'616263', ARRAY[4, 5])")
	payloads.expect("COMMIT 0", "+I 1 1 YWJj [4,5]", "COMMIT 1")
	elements.expect("COMMIT", "+I 4", "+I 5", "COMMIT")

	page := c.follow("SELECT image FROM paimon_follow('t') LIMIT 2 OFFSET 1")
	c.update("INSERT INTO t VALUES (2, X'64', NULL)")
	page.expect("ZA==")
	await(t, "the memory of idle followers", func() bool {
		return spell(c.records(must(c.Execute(c.ctx, "SELECT max(memory_bytes) FROM sys.queries WHERE state = 'following'"))))[0] == "0"
	})
	c.update("INSERT INTO t VALUES (3, X'65', NULL), (4, X'66', NULL)")
	if page.expect("ZQ=="); len(page.rows) > 0 || page.reader.Next() || page.reader.Err() != nil {
		t.Errorf("the stream did not end at its limit: %q, %v", page.rows, page.reader.Err())
	}
}
