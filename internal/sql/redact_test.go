package sql

import (
	"strings"
	"testing"
)

func TestRedact(t *testing.T) {
	for _, c := range []struct {
		trust      Trust
		text, want string
	}{
		{Bound, "SELECT a,\n\t\"b\" FROM t -- secret\nWHERE c = 'secret' AND d > -1.5e3 /* secret */", `SELECT a, "b" FROM t WHERE c = ? AND d > -?`},
		{Bound, "SELECT x'5ec7', n'secret', DATE '2020-01-01', $1", "SELECT ?, ?, DATE ?, $1"},
		{Bound, "UPDATE t SET a = b", "UPDATE t SET a = b"},
		{Bound, "SET s3.key = se-cret.1", "SET s3.key = ?"},
		{Bound, `SET k TO "secret"`, "SET k TO ?"},
		{Bound, "CREATE TABLE t (a INT) WITH (k = secret, 'l' = `secret`)", "CREATE TABLE t (a INT) WITH (k = ?, ? = ?)"},
		{Bound, "ALTER TABLE t SET (k = secret)", "ALTER TABLE t SET (k = ?)"},
		{Bound, "SELECT * FROM t /*+ OPTIONS(k=secret) */ WHERE a = b", "SELECT * FROM t /*+ OPTIONS(k=?) */ WHERE a = b"},
		{Parsed, "SELECT a FROM `t` WHERE b = \"secret\"", "SELECT a FROM `t` WHERE b = ?"},
		{Unparsed, "CREATE USER u PASSWORD secret", "CREATE ? ? ? ?"},
		{Unparsed, "SELECT 'it's secret'", "SELECT ? ? ..."},
		{Unparsed, "SELECT 'secret", "SELECT ..."},
		{Unparsed, "secret\xff", " ..."},
	} {
		if got := Redact(c.text, c.trust); got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
	if got := Redact("VALUES (1)"+strings.Repeat(", (1)", 1e5), Bound); len(got) > maxRedactedBytes+10 {
		t.Errorf("%d bytes", len(got))
	}
}
