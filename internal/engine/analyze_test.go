package engine_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/flightd/flightd/internal/fault"
)

func TestExplainAnalyze(t *testing.T) {
	c := newClient(t)
	c.mustExecute("CREATE TABLE facts (id BIGINT, kind INT)", nil)
	c.mustExecute("CREATE TABLE kinds (kind BIGINT, name STRING)", nil)
	c.mustExecute("INSERT INTO facts SELECT i, i % 100 FROM range(200000) r(i)", nil)
	c.mustExecute("INSERT INTO kinds SELECT i, concat('kind ', i) FROM range(100) r(i)", nil)
	const sieved = "SELECT id FROM facts JOIN kinds USING (kind) WHERE name LIKE "
	for query, want := range map[string]string{
		"SELECT id FROM facts WHERE id < 10": `Scan \S*facts \[rows: 10, bytes: 80, time: [0-9.]+ ms\]`,
		sieved + "'%7'":                      `Inner join.*\[rows: 20000, bytes: 160000,(?s:.*)Scan \S*facts \[rows: 20000,`,
		sieved + "'%x'":                      `Scan \S*facts \[not run\]`,
		"SELECT a.kind FROM facts a JOIN facts b USING (id)": `Inner join.*\[rows: 200000,.*bytes spilled: [1-9]`,
	} {
		var text string
		for _, row := range c.reopen(t, 4<<20).mustQuery("EXPLAIN ANALYZE " + query) {
			text += fmt.Sprintln(row[0])
		}
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("%s: no match of %s in\n%s", query, want, text)
		}
	}
	if _, err := c.plan("EXPLAIN ANALYZE INSERT INTO kinds VALUES (1, 'a')", nil); fault.KindOf(err) != fault.Unsupported {
		t.Errorf("of an INSERT: %v", err)
	}
}
