package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/planner"
)

func TestPaddedColumnsAllowNulls(t *testing.T) {
	c := newClient(t)
	c.mustExecute("CREATE TABLE t (id INT NOT NULL)", nil)
	for text, want := range map[string][]bool{
		"SELECT * FROM t a JOIN t b ON a.id < b.id":                            {true, true},
		"SELECT * FROM t a LEFT JOIN t b ON a.id < b.id":                       {true, false},
		"SELECT * FROM t a RIGHT JOIN t b ON a.id < b.id":                      {false, true},
		"SELECT * FROM t a FULL JOIN t b ON a.id < b.id":                       {false, false},
		"SELECT id, a.id FROM t a RIGHT JOIN t b USING (id)":                   {true, false},
		"SELECT b.id, min(b.id) FROM t a LEFT JOIN t b ON false GROUP BY b.id": {false, false},
		"SELECT id, (SELECT id FROM t) FROM t":                                 {true, false},
		"SELECT id FROM t UNION SELECT NULL":                                   {false},
	} {
		st, err := c.Prepare(t.Context(), text)
		if err != nil {
			t.Fatal(err)
		}
		var got []bool
		for _, column := range st.Columns() {
			got = append(got, column.Type.NotNull)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: NOT NULL is %v, want %v", text, got, want)
		}
	}
}

// Each statement would take 2^depth steps if a part of it were bound or run for each use.
func TestNestingIsNotExponential(t *testing.T) {
	const depth = 40
	chain, nested := "WITH c0 AS (SELECT 1 AS n)", "1"
	for i := range depth {
		chain += fmt.Sprintf(", c%d AS (SELECT n FROM c%d UNION SELECT n FROM c%d)", i+1, i, i)
		nested = fmt.Sprintf("(SELECT max(%s) FROM range(2) r%d(n) WHERE n <= r%d.n)", nested, i, i+1)
	}
	c := newClient(t)
	for _, text := range []string{
		fmt.Sprintf("%s SELECT * FROM c%d", chain, depth),
		fmt.Sprintf("SELECT %s FROM range(1) r%d(n)", nested, depth),
	} {
		checkRows(t, text[:20], c.mustQuery(text), [][]types.Value{{int64(1)}})
	}
}

func TestTableLimit(t *testing.T) {
	text := "SELECT 1" + strings.Repeat(", (SELECT 1)", planner.MaxTables)
	if _, err := newClient(t).Prepare(t.Context(), text); fault.KindOf(err) != fault.Limit {
		t.Errorf("got %v, want a limit", err)
	}
}

func TestParametersInSubqueries(t *testing.T) {
	const text = "SELECT n FROM range(?) r(n) WHERE ? IN (SELECT m FROM range(9) s(m) WHERE m < n + ?)"
	c := newClient(t)
	st, err := c.Prepare(t.Context(), text)
	if err != nil {
		t.Fatal(err)
	}
	want := slices.Repeat([]*types.Type{types.BigIntType}, 3)
	if !slices.EqualFunc(st.Params(), want, (*types.Type).Equal) {
		t.Errorf("the parameters are %v, want %v", st.Params(), want)
	}
	q, err := st.Query(t.Context(), batchOf([][]types.Value{{int64(4), int64(3), int64(1)}}, want...))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := collect(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	checkRows(t, "n with 3 < n + 1", rowsOf(rows), [][]types.Value{{int64(3)}})
}
