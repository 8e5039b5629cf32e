package sql

import (
	"fmt"
	"sort"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
)

// nesting is a statement with a part repeated before and after its middle.
type nesting struct{ start, before, middle, after string }

func (n nesting) text(times int) string {
	return n.start + strings.Repeat(n.before, times) + n.middle + strings.Repeat(n.after, times)
}

func TestDepthLimit(t *testing.T) {
	for _, n := range []nesting{
		{"SELECT ", "(", "1", ")"},
		{"SELECT ", "NOT ", "a", ""},
		{"SELECT ", "- ", "a", ""},
		{"SELECT ", "", "1", " + 1"},
		{"SELECT ", "", "DATE '2024-01-31'", " + 1"},
		{"SELECT ", "(", "1", " + 1 + 1 + 1)"},
		{"SELECT ", "1 * (", "1", ") + 1 + 1"},
		{"SELECT ", "(a OR ", "a", " AND a)"},
		{"SELECT ", "", "a", " IS NULL"},
		{"SELECT ", "", "a", "::INT"},
		{"SELECT ", "", "a", "[1].b"},
		{"SELECT ", "", "a", " AT TIME ZONE 'UTC'"},
		{"SELECT ", "f(", "f() OVER w", ")"},
		{"SELECT ", "f() OVER (ORDER BY ", "a", ")"},
		{"SELECT ", "[", "1", "]"},
		{"SELECT ", "{fn length({fn dayofweek(", "{d '2024-01-31'}", ")})}"},
		{"SELECT * FROM ", "{oj ", "t", "}"},
		{"SELECT ", "INTERVAL (", "1", ") DAY"},
		{"SELECT ", "CASE WHEN a THEN ", "1", " END"},
		{"SELECT ", "(SELECT ", "*", ")"},
		{"SELECT ", "a IN ((SELECT 1) UNION SELECT ", "1", ")"},
		{"SELECT ", "((SELECT ", "1", ") UNION SELECT 1 LIMIT 1)"},
		{"SELECT a::", "ARRAY<", "INT", ">"},
		{"SELECT a::", "", "INT", "[]"},
		{"SELECT 1 GROUP BY ", "GROUPING SETS (", "()", ")"},
		{"SELECT * FROM ", "", "t VERSION AS OF 1", ", t"},
		{"SELECT * FROM ", "", "VALUES (1) v", " CROSS JOIN t"},
		{"SELECT * FROM ", "t JOIN ", "t", " ON a"},
		{"SELECT * FROM ", "t CROSS JOIN (", "t", ")"},
		{"SELECT * FROM ", "(", "t", ")"},
		{"SELECT * FROM ", "(SELECT * FROM ", "t", ")"},
		{"SELECT * FROM ", "((SELECT * FROM ", "t", ") UNION SELECT 1)"},
		{"SELECT * FROM ", "((SELECT 1) UNION SELECT * FROM ", "t", ")"},
		{"", "(", "SELECT 1", ")"},
		{"", "WITH t AS (", "SELECT 1", ") SELECT 1"},
		{"EXPLAIN INSERT INTO t ", "", "SELECT 1", " UNION ALL SELECT 1"},
		{"CREATE TABLE t (a ", "ROW<a ", "INT", ">"},
	} {
		closing := strings.Repeat(")", strings.Count(n.start, "("))
		parse := func(times int) (Statement, error) {
			stmt, _, err := Parse(n.text(times) + closing)
			return stmt, err
		}
		refused := sort.Search(2*MaxDepth, func(times int) bool { _, err := parse(times); return err != nil })
		if refused < MaxDepth/6 {
			t.Fatalf("%s: refused at only %d repeats", n.text(2), refused)
		}
		if stmt, _ := parse(refused - 1); depthOf(stmt) > MaxDepth {
			t.Errorf("%s: accepted a tree of depth %d", n.text(2), depthOf(stmt))
		}
		for _, times := range []int{refused, 100_000} {
			if _, err := parse(times); fault.KindOf(err) != fault.Limit {
				t.Errorf("%s: %d repeats give %v", n.text(2), times, err)
			}
		}
	}
}

func TestWidthIsNotDepth(t *testing.T) {
	for _, n := range []nesting{
		{"SELECT ", "a = 1 AND b = 2 OR ", "c", ""},
		{"SELECT ", "a AND ", "c", ""},
		{"SELECT ", "a + 1, t.*, f() OVER w, ", "*", ""},
		{"SELECT CASE ", "WHEN a THEN 1 ", "END", ""},
		{"WITH ", "t AS (SELECT 1), ", "t AS (SELECT 1) SELECT 1", ""},
		{"CREATE TABLE t (", "a INT ARRAY, ", "a INT)", ""},
	} {
		if _, _, err := Parse(n.text(5 * MaxDepth)); err != nil {
			t.Errorf("%s: %v", n.text(2), err)
		}
	}
}

func TestLengthLimit(t *testing.T) {
	const start = "SELECT '"
	text := start + strings.Repeat("x", MaxLength-len(start)-1) + "';"
	if _, _, err := Parse(text[:MaxLength]); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, _, err := Parse(text); fault.KindOf(err) != fault.Limit {
		t.Errorf("past the limit: %v", err)
	}
}

const longList = 100_000

func longValues() string {
	rows := make([]string, longList)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, -%d.5, 'name %d', null, true, date '2024-01-31', ?)", i, i, i)
	}
	return "insert into t values " + strings.Join(rows, ", ")
}

func longIn() string {
	items := make([]string, longList)
	for i := range items {
		items[i] = fmt.Sprint(i)
	}
	return "select * from t where a in (" + strings.Join(items, ", ") + ")"
}

// parseLong parses a long list, which must not cost an allocation for each item.
func parseLong(t *testing.T, text string) (stmt Statement) {
	t.Helper()
	allocations := testing.AllocsPerRun(1, func() {
		var err error
		if stmt, _, err = Parse(text); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > longList/100 {
		t.Errorf("%v allocations", allocations)
	}
	return stmt
}

func TestLongValues(t *testing.T) {
	rows := parseLong(t, longValues()).(*Insert).Source.Body.(*Values).Rows
	if len(rows) != longList {
		t.Fatalf("%d rows", len(rows))
	}
	for i, row := range rows {
		if row[2].(*Literal).Text != fmt.Sprint("name ", i) || row[6].(*Param).Index != i {
			t.Fatalf("row %d is %s", i, show(row))
		}
	}
}

func TestLongIn(t *testing.T) {
	list := parseLong(t, longIn()).(*Query).Body.(*Select).Where.(*InList).List
	if len(list) != longList {
		t.Fatalf("%d items", len(list))
	}
	for i, item := range list {
		if show(item) != fmt.Sprint(i) {
			t.Fatalf("item %d is %s", i, show(item))
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for name, text := range map[string]string{
		"lookup": "select id, name, price from shop.orders where id = ?",
		"values": longValues(),
		"in":     longIn(),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, _, err := Parse(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
