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
