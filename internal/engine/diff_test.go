package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// diffDesign is a table of the columns p, k, s, a and b.
type diffDesign struct {
	key, options string
	deletes      bool
}

const sumOfA = "'merge-engine'='aggregation', 'fields.a.aggregate-function'='sum', "

var diffDesigns = map[string]diffDesign{
	"deduplicate":      {"p, k", "'bucket'='2'", true},
	"composite key":    {"p, s, k", "'bucket'='1'", true},
	"sequence field":   {"p, k", "'bucket'='1', 'sequence.field'='a'", true},
	"deletion vectors": {"p, k", "'bucket'='2', 'deletion-vectors.enabled'='true'", true},
	"hidden level 0":   {"p, k", "'bucket'='1', 'deletion-vectors.enabled'='true', 'write-only'='true'", true},
	"merge on read": {"p, k", "'bucket'='1', 'deletion-vectors.enabled'='true', 'deletion-vectors.merge-on-read'='true', " +
		"'write-only'='true'", true},
	"first-row":             {"p, k", "'bucket'='2', 'merge-engine'='first-row'", false},
	"partial-update":        {"p, k", "'bucket'='1', 'merge-engine'='partial-update', 'partial-update.remove-record-on-delete'='true'", true},
	"sequence group":        {"p, k", "'bucket'='1', 'merge-engine'='partial-update', 'fields.a.sequence-group'='b'", false},
	"aggregation":           {"p, k", sumOfA + "'bucket'='2', 'aggregation.remove-record-on-delete'='true'", true},
	"aggregation, vectors":  {"p, k", sumOfA + "'bucket'='1', 'deletion-vectors.enabled'='true'", false},
	"dynamic buckets":       {"p, k", "'dynamic-bucket.target-row-num'='20'", true},
	"cross-partition":       {"k", "'dynamic-bucket.target-row-num'='20', 'dynamic-partition-overwrite'='false'", true},
	"append":                {"", "'bucket'='-1'", true},
	"append, buckets":       {"", "'bucket'='2', 'bucket-key'='k'", true},
	"append, vectors":       {"", "'deletion-vectors.enabled'='true'", true},
	"append, row tracking":  {"", "'row-tracking.enabled'='true'", true},
	"append, evolving data": {"", "'row-tracking.enabled'='true', 'data-evolution.enabled'='true', 'deletion-vectors.enabled'='true'", true},
}

func (d diffDesign) create(c client) {
	key := ""
	if d.key != "" {
		key = ", PRIMARY KEY (" + d.key + ")"
	}
	c.mustExecute(fmt.Sprintf(`CREATE TABLE t (p INT, k INT, s STRING, a INT, b STRING%s) PARTITIONED BY (p)
		WITH (%s, 'num-sorted-run.compaction-trigger'='4')`, key, d.options), nil)
}

// change runs a random statement. Few distinct values make rows repeat, and updates change nothing.
func (d diffDesign) change(c client, r *rand.Rand) {
	values := func(most int) string {
		rows := make([]string, 1+r.IntN(most))
		for i := range rows {
			rows[i] = fmt.Sprintf("(%d, %d, 's%d', %d, %s)", r.IntN(2), r.IntN(120), r.IntN(2), r.IntN(3), []string{"NULL", "'x'", "'y'"}[r.IntN(3)])
		}
		return "t (p, k, s, a, b) VALUES " + strings.Join(rows, ", ")
	}
	switch n := r.IntN(12); {
	case n < 2 && d.deletes:
		c.mustExecute(fmt.Sprintf("DELETE FROM t WHERE k %% 9 = %d", r.IntN(9)), nil)
	case n == 2 && d.deletes && !strings.Contains(d.options, "merge-engine"):
		c.mustExecute(fmt.Sprintf("UPDATE t SET b = 'x' WHERE k %% 5 = %d", r.IntN(5)), nil)
	case n == 3 || n == 4:
		c.mustExecute("CALL sys.compact('t')", nil)
	case n == 5:
		c.mustExecute("INSERT OVERWRITE "+values(300), nil)
	default:
		c.mustExecute("INSERT INTO "+values([]int{3, 30, 300}[r.IntN(3)]), nil)
	}
}

// expected compares two lists of rows. An update is one line, of both its rows.
func (d diffDesign) expected(before, after [][]types.Value) (changes []string) {
	sides := [2]map[string]string{{}, {}}
	for side, rows := range [][][]types.Value{before, after} {
		copies := map[string]int{}
		for _, row := range rows {
			text, key := fmt.Sprint(row), ""
			for i, column := range []string{"p", "k", "s"} {
				if strings.Contains(d.key, column) {
					key += fmt.Sprint(row[i], "/")
				}
			}
			if copies[text]++; key == "" {
				key = fmt.Sprint(text, copies[text])
			}
			sides[side][key] = text
		}
	}
	for key, old := range sides[0] {
		if now, ok := sides[1][key]; !ok {
			changes = append(changes, "-D"+old)
		} else if now != old {
			changes = append(changes, "-U"+old+"+U"+now)
		}
	}
	for key, now := range sides[1] {
		if _, ok := sides[0][key]; !ok {
			changes = append(changes, "+I"+now)
		}
	}
	slices.Sort(changes)
	return changes
}

// changeLines spells changes as expected does, so a +U must follow its -U.
func changeLines(rows [][]types.Value) (lines []string) {
	for _, row := range rows {
		if line := fmt.Sprint(row[0], row[1:]); row[0] == "+U" && len(lines) > 0 {
			lines[len(lines)-1] += line
		} else {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return lines
}

func checkDiff(c client, query string, want []string) {
	c.t.Helper()
	if got := changeLines(c.mustQuery(query)); !slices.Equal(got, want) {
		extra := slices.DeleteFunc(slices.Clone(got), func(line string) bool { return slices.Contains(want, line) })
		missing := slices.DeleteFunc(slices.Clone(want), func(line string) bool { return slices.Contains(got, line) })
		c.t.Fatalf("%s: %d changes, want %d\nextra %.400s\nmissing %.400s", query, len(got), len(want), fmt.Sprint(extra), fmt.Sprint(missing))
	}
}

// The diff of any two snapshots is what comparing their rows gives.
func TestDiffModel(t *testing.T) {
	for i, name := range slices.Sorted(maps.Keys(diffDesigns)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, d, r := newClient(t), diffDesigns[name], rand.New(rand.NewPCG(9, uint64(i)))
			d.create(c)
			for range 18 {
				d.change(c, r)
			}
			columns := "p, k, s, a, b"
			if strings.Contains(d.options, "row-tracking") {
				columns += ", _ROW_ID"
			}
			states := [][][]types.Value{nil}
			for id := range c.mustQuery("SELECT max(snapshot_id) FROM `t$snapshots`")[0][0].(int64) {
				states = append(states, c.mustQuery(fmt.Sprintf("SELECT %s FROM t VERSION AS OF %d", columns, id+1)))
			}
			for to := range states {
				var query string
				for _, from := range []int{max(to-1, 0), r.IntN(len(states)), max(to-2-r.IntN(3), 0)} {
					query = fmt.Sprintf("SELECT rowkind, %s FROM paimon_diff('t', %d, %d)", columns, from, to)
					checkDiff(c, query, d.expected(states[from], states[to]))
				}
				checkFiltered(c, query, r)
			}
		})
	}
}

// checkFiltered checks that a filter on the partition, the key or a value only leaves out rows.
func checkFiltered(c client, query string, r *rand.Rand) {
	all := c.mustQuery(query)
	if len(all) == 0 {
		return
	}
	column := []int{1, 2, 4}[r.IntN(3)]
	value := all[r.IntN(len(all))][column]
	query += fmt.Sprintf(" WHERE %s = %d", []string{1: "p", 2: "k", 4: "a"}[column], value)
	want := slices.DeleteFunc(all, func(row []types.Value) bool { return row[column] != value })
	if got := c.mustQuery(query); !slices.Equal(sortedLines(got), sortedLines(want)) {
		c.t.Fatalf("%s:\n got %v\nwant %v", query, got, want)
	}
}

func sortedLines(rows [][]types.Value) (lines []string) {
	for _, row := range rows {
		lines = append(lines, fmt.Sprint(row))
	}
	slices.Sort(lines)
	return lines
}

func TestDiffAcrossSchemasAndBuckets(t *testing.T) {
	c := newClient(t)
	for _, statement := range []string{
		"CREATE TABLE t (k INT, a INT, gone INT, r ROW<x INT, y INT>, PRIMARY KEY (k)) WITH ('bucket'='1')",
		"INSERT INTO t (k, a, gone) VALUES (1, 1, 1), (2, 2, 2), (3, 3, 3), (4, 4, 4), (5, 5, 5)",
		"CALL sys.create_tag('t', 'old')",
		"ALTER TABLE t DROP COLUMN gone",
		"ALTER TABLE t ALTER COLUMN a TYPE BIGINT",
		"ALTER TABLE t RENAME COLUMN a TO b",
		"ALTER TABLE t ADD COLUMN c STRING",
		"ALTER TABLE t SET ('bucket'='3')",
		"INSERT OVERWRITE t (k, b, c) VALUES (1, 1, NULL), (2, 2, 'new'), (3, 30, NULL), (4, 4, NULL), (6, 6, NULL)",
	} {
		c.mustExecute(statement, nil)
	}
	checkDiff(c, "SELECT rowkind, k, b, c, r.x FROM paimon_diff('t', 'old', 2)", []string{
		"+I[6 6 <nil> <nil>]", "-D[5 5 <nil> <nil>]",
		"-U[2 2 <nil> <nil>]+U[2 2 new <nil>]", "-U[3 3 <nil> <nil>]+U[3 30 <nil> <nil>]",
	})
	checkRows(t, "count", c.mustQuery("SELECT count(*) FROM paimon_diff('t', 1, 2)"), [][]types.Value{{int64(6)}})
	for _, query := range []string{"SELECT * FROM paimon_diff('t', 1, 9)", "SELECT * FROM paimon_diff('t', 'olde', 2)"} {
		if _, err := c.plan(query, nil); fault.KindOf(err) != fault.NotFound {
			t.Errorf("%s: %v", query, err)
		}
	}
}

// Changes that are many times the budget, in a key table and in an append table.
func TestLargeDiffInLittleMemory(t *testing.T) {
	const rows = 300_000
	for _, key := range []string{", PRIMARY KEY (k)) WITH ('bucket'='1'", ""} {
		c := newClient(t)
		c.mustExecute("CREATE TABLE t (k BIGINT, a BIGINT, s STRING"+key+")", nil)
		source := fmt.Sprintf("repeat('x', 40) || k FROM generate_series(1, %d) g(k)", rows)
		c.mustExecute("INSERT INTO t SELECT k, 0, "+source, nil)
		c.mustExecute("INSERT OVERWRITE t SELECT k, k % 2, "+source, nil)
		got := c.reopen(t, 4<<20).mustQuery(`SELECT count(*), sum(k)::BIGINT, sum(a)::BIGINT FROM paimon_diff('t', 1, 2)
			GROUP BY rowkind ORDER BY 3`)
		const odd = int64(rows / 2)
		checkRows(t, key, got, [][]types.Value{{odd, odd * odd, int64(0)}, {odd, odd * odd, odd}})
	}
}

// The pages that hold the changed keys also hold others, whose newer versions are not read.
func TestDiffAcrossACompactionKeepsToTheChangedKeys(t *testing.T) {
	c := newClient(t)
	for _, statement := range []string{
		"CREATE TABLE t (k BIGINT, a INT, PRIMARY KEY (k)) WITH ('bucket'='1', 'write-only'='true')",
		"INSERT INTO t SELECT k, 0 FROM range(0, 1000) AS r(k)", "INSERT INTO t SELECT k, 1 FROM range(0, 10) AS r(k)",
		"INSERT INTO t SELECT k, 2 FROM range(500, 700) AS r(k)", "CALL sys.compact('t')",
	} {
		c.mustExecute(statement, nil)
	}
	checkRows(t, "changes", c.mustQuery("SELECT count(*), min(k), max(k) FROM paimon_diff('t', 2, 4)"),
		[][]types.Value{{int64(400), int64(500), int64(699)}})
}
