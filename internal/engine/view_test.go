package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/planner"
)

func TestViewsHaveLimits(t *testing.T) {
	for _, test := range []struct{ query, want string }{
		{"SELECT a FROM v%[1]d", "nested more than"},
		{"SELECT a FROM v%[1]d UNION ALL SELECT a FROM v%[1]d", "tables and queries"},
		{"SELECT /*" + strings.Repeat(" ", planner.MaxViewBytes/3) + "*/ a FROM v%[1]d", "expand to more than"},
	} {
		c := newClient(t)
		_, err := c.execute("CREATE VIEW v0 AS SELECT 1 AS a", nil)
		for i := 0; i < planner.MaxViewDepth && err == nil; i++ {
			_, err = c.execute(fmt.Sprintf("CREATE VIEW v%[2]d AS "+test.query, i, i+1), nil)
		}
		if fault.KindOf(err) != fault.Limit || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want a limit with %q", err, test.want)
		}
	}
}

func TestShowCreateRoundTrips(t *testing.T) {
	first, second := newClient(t), newClient(t)
	first.mustExecute("CREATE TABLE \"a`'; b\" (\"k`\" INT COMMENT 'it''s \\', \"from\" STRING,"+
		" r ROW<\"x`y\" ARRAY<TIME(3) NOT NULL> NOT NULL COMMENT '*/ --', m MAP<STRING, BINARY(2)>>,"+
		" z TIMESTAMP_LTZ(3), PRIMARY KEY (\"k`\", \"from\")) PARTITIONED BY (\"from\")"+
		" COMMENT 'a''\nb' WITH ('bucket' = '2', 'o''' = '''); --')", nil)
	first.mustExecute("CREATE TABLE images (id INT, image BLOB)", nil)
	first.mustExecute("CREATE VIEW \"v`\" (\"c`\") COMMENT '''' AS SELECT '`' -- why\n FROM images -- end", nil)
	for _, name := range []string{"\"a`'; b\"", "images", "\"v`\""} {
		second.mustExecute(first.mustQuery("SHOW CREATE TABLE " + name)[0][0].(string), nil)
		for _, text := range []string{"SHOW CREATE TABLE " + name, "DESCRIBE " + name} {
			checkRows(t, text, second.mustQuery(text), first.mustQuery(text))
		}
	}
	stored := "SELECT fields, partition_keys, primary_keys, comment FROM \"a`'; b$schemas\""
	checkRows(t, stored, second.mustQuery(stored), first.mustQuery(stored))
}

func TestInformationSchemaLoadsOnlyWhatItNeeds(t *testing.T) {
	c := newClient(t)
	fs := storagetest.Wrap(c.fs)
	c = client{fs: fs}.reopen(t, ampleMemory)
	for _, text := range []string{
		"CREATE DATABASE other", "CREATE TABLE other.wanted (a INT)", "CREATE TABLE wanted (b INT)", "CREATE TABLE idle (c INT)",
	} {
		c.mustExecute(text, nil)
	}
	fs.Intercept(nil)
	rows := c.mustQuery(`SELECT column_name FROM (SELECT * FROM information_schema.columns)
		WHERE table_schema = 'default' AND upper(table_name) LIKE 'W%'`)
	if len(rows) != 1 || rows[0][0] != "b" {
		t.Errorf("got %v, want the column b", rows)
	}
	for _, op := range fs.Ops() {
		if strings.HasPrefix(op.Path, "other.db") || op.Name == "Open" && strings.Contains(op.Path, "idle") {
			t.Errorf("needless %v", op)
		}
	}
}
