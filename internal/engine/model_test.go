package engine_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// The columns of the table big. Between them they take every way to a group id.
const (
	colID     = iota // unique
	colColour        // few strings, in a dictionary per file
	colShape         // the same
	colSmall         // a small range of integers
	colWide          // a wide range
	colLabel         // many strings
	colRatio         // doubles
	colAmount
)

var bigColumns = []string{"id", "colour", "shape", "small", "wide", "label", "ratio", "amount"}

const bigFiles, bigFileRows = 6, 33_000 // enough rows for several workers

// newBigTable returns a client of a warehouse with the table big, and its rows.
func newBigTable(t *testing.T) (client, [][]types.Value) {
	c := newClient(t)
	c.mustExecute(`CREATE TABLE big (id BIGINT, colour STRING, shape STRING, small INT, wide BIGINT,
		label STRING, ratio DOUBLE, amount BIGINT)`, nil)
	r := rand.New(rand.NewPCG(7, 11))
	var all [][]types.Value
	for file := range bigFiles {
		for range bigFileRows {
			row := []types.Value{
				int64(len(all)), fmt.Sprint("c", file+r.IntN(5)), fmt.Sprint("s", r.IntN(7)), r.Int64N(200) - 100,
				(r.Int64N(20_000) - 10_000) << 40, fmt.Sprint("label-", r.IntN(40_000)), float64(r.IntN(50)) / 4, r.Int64N(1000),
			}
			if r.IntN(5) == 0 {
				row[1+r.IntN(colAmount)] = nil
			}
			all = append(all, row)
		}
		c.mustExecute("INSERT INTO big VALUES (?, ?, ?, ?, ?, ?, ?, ?)", batchOf(all[file*bigFileRows:],
			types.BigIntType, types.StringType, types.StringType, types.BigIntType, types.BigIntType,
			types.StringType, types.DoubleType, types.BigIntType))
	}
	return c, all
}

func TestBigTable(t *testing.T) {
	c, rows := newBigTable(t)
	t.Run("group by", func(t *testing.T) { testGroupBy(c.reopen(t, ampleMemory), rows) })
	t.Run("order by", func(t *testing.T) { testOrderBy(c.reopen(t, ampleMemory), rows) })
	t.Run("limit", func(t *testing.T) { testLimit(c.reopen(t, ampleMemory)) })
	t.Run("last row of a key wins", func(t *testing.T) { testInsertOrder(c.reopen(t, ampleMemory), rows) })
	t.Run("memory limit", func(t *testing.T) { testMemoryLimit(c.reopen(t, 2<<20)) })
	t.Run("cancellation", func(t *testing.T) { testCancellation(c.reopen(t, ampleMemory)) })
	t.Run("panic", func(t *testing.T) { testPanic(c.reopen(t, ampleMemory)) })
}

func names(columns []int) string {
	var list []string
	for _, column := range columns {
		list = append(list, bigColumns[column])
	}
	return strings.Join(list, ", ")
}

func compareValues(a, b types.Value, order vector.Order) int {
	switch {
	case (a == nil || b == nil) && order.NullsFirst:
		return types.Bit(b == nil) - types.Bit(a == nil)
	case a == nil || b == nil:
		return types.Bit(a == nil) - types.Bit(b == nil)
	case order.Descending:
		return types.Compare(b, a)
	}
	return types.Compare(a, b)
}

func testGroupBy(c client, rows [][]types.Value) {
	type group struct{ rows, amounts, sum, lastID int64 }
	for _, keys := range [][]int{
		{colColour}, {colColour, colShape}, {colSmall}, {colWide}, {colShape, colSmall}, {colLabel}, {colRatio, colColour},
	} {
		groups := map[[2]types.Value]group{}
		for _, row := range rows {
			var key [2]types.Value
			for i, column := range keys {
				key[i] = row[column]
			}
			g := groups[key]
			g.rows, g.lastID = g.rows+1, row[colID].(int64)
			if amount, ok := row[colAmount].(int64); ok {
				g.amounts, g.sum = g.amounts+1, g.sum+amount
			}
			groups[key] = g
		}
		var want [][]types.Value
		for key, g := range groups {
			want = append(want, append([]types.Value{g.lastID, g.rows, g.amounts, g.sum}, key[:len(keys)]...))
		}
		slices.SortFunc(want, func(a, b []types.Value) int { return types.Compare(a[0], b[0]) })
		text := fmt.Sprintf(`SELECT max(id), count(*), count(amount), coalesce(sum(amount), 0)::BIGINT, %[1]s
			FROM big GROUP BY %[1]s ORDER BY 1`, names(keys))
		checkRows(c.t, text, c.mustQuery(text), want)
	}
}

func testOrderBy(c client, rows [][]types.Value) {
	r := rand.New(rand.NewPCG(3, 5))
	for _, page := range []struct{ limit, offset int }{{1, 0}, {10, 5}, {9000, 100}, {70_000, 0}, {len(rows), 80_000}} {
		columns := []int{1 + r.IntN(colAmount), 1 + r.IntN(colAmount), colID}
		var orders [3]vector.Order
		var keys []string
		for i, column := range columns {
			orders[i] = vector.Order{Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}
			keys = append(keys, bigColumns[column]+
				[]string{"", " DESC"}[types.Bit(orders[i].Descending)]+
				[]string{"", " NULLS FIRST"}[types.Bit(orders[i].NullsFirst)])
		}
		want := slices.SortedFunc(slices.Values(rows), func(a, b []types.Value) (order int) {
			for i := 0; order == 0 && i < len(columns); i++ {
				order = compareValues(a[columns[i]], b[columns[i]], orders[i])
			}
			return order
		})
		text := fmt.Sprintf("SELECT * FROM big ORDER BY %s LIMIT %d OFFSET %d", strings.Join(keys, ", "), page.limit, page.offset)
		checkRows(c.t, text, c.mustQuery(text), want[page.offset:min(len(want), page.offset+page.limit)])
	}
}

func testLimit(c client) {
	sinks := 0
	err := c.mustPlan("SELECT id FROM big").Run(c.t.Context(), func() vector.Sink {
		sinks++
		return func(*vector.Batch) error { return nil }
	})
	if err != nil || sinks < 2 {
		c.t.Errorf("a scan of big used %d workers, so the tests do not cover merging: %v", sinks, err)
	}
	whole := c.mustQuery("SELECT id FROM big LIMIT 40000")
	checkRows(c.t, "a page", c.mustQuery("SELECT id FROM big LIMIT 20000 OFFSET 20000"), whole[20000:])
	checkRows(c.t, "nested limits", c.mustQuery("SELECT * FROM (SELECT id FROM big LIMIT 10000) LIMIT 5 OFFSET 9998"),
		whole[9998:10000])
	// The division fails on the last row, unless the limit stops the scan before it.
	text := fmt.Sprintf("SELECT 1 // (id - %d) FROM big LIMIT 3", bigFiles*bigFileRows-1)
	checkRows(c.t, text, c.mustQuery(text), slices.Repeat([][]types.Value{{int64(0)}}, 3))
}

func testInsertOrder(c client, rows [][]types.Value) {
	c.mustExecute("CREATE TABLE latest (shape STRING PRIMARY KEY, id BIGINT) WITH ('bucket' = '2')", nil)
	for order, prefer := range map[string]int{"ORDER BY id": 1, "ORDER BY id DESC": -1} {
		winners := map[types.Value]int64{}
		for _, row := range rows {
			if last, seen := winners[row[colShape]]; !seen || cmp.Compare(row[colID].(int64), last) == prefer {
				winners[row[colShape]] = row[colID].(int64)
			}
		}
		var want [][]types.Value
		for i := range 7 {
			want = append(want, []types.Value{fmt.Sprint("s", i), winners[fmt.Sprint("s", i)]})
		}
		c.mustExecute("INSERT INTO latest SELECT shape, id FROM big WHERE shape IS NOT NULL "+order, nil)
		checkRows(c.t, order, c.mustQuery("SELECT * FROM latest ORDER BY shape"), want)
	}
}

func testMemoryLimit(c client) {
	_, err := collect(c.t.Context(), c.mustPlan("SELECT array_agg(label) FROM big"))
	if fault.KindOf(err) != fault.Limit || !strings.Contains(err.Error(), "grouping") {
		c.t.Errorf("got %v, want a limit reached by grouping", err)
	}
	for text, want := range map[string]int{
		"SELECT id, label, count(*) FROM big GROUP BY ALL": bigFiles * bigFileRows,
		"SELECT * FROM big ORDER BY label":                 bigFiles * bigFileRows,
		"SELECT id FROM big ORDER BY label LIMIT 3":        3,
		"SELECT shape, count(*) FROM big GROUP BY shape":   8,
		"SELECT * FROM big":                                bigFiles * bigFileRows,
	} {
		if got := len(c.mustQuery(text)); got != want {
			c.t.Errorf("%s: %d rows, want %d", text, got, want)
		}
	}
}

func testCancellation(c client) {
	for _, text := range []string{
		"SELECT * FROM big", "SELECT id, count(*) FROM big GROUP BY id", "SELECT * FROM big ORDER BY label",
	} {
		ctx, cancel := context.WithCancel(c.t.Context())
		q, rows := c.mustPlan(text), 0
		for _, when := range []string{"at the first batch", "before the start"} {
			err := each(ctx, q, func(b *vector.Batch) error {
				rows += b.Len
				cancel()
				return nil
			})
			if !errors.Is(err, context.Canceled) || rows >= bigFiles*bigFileRows {
				c.t.Errorf("%s, cancelled %s: %d rows and %v", text, when, rows, err)
			}
		}
		cancel()
	}
}

func testPanic(c client) {
	for _, text := range []string{"SELECT * FROM big", "SELECT * FROM big ORDER BY label"} {
		err := each(c.t.Context(), c.mustPlan(text), func(*vector.Batch) error { panic("a broken sink") })
		if err == nil || !strings.Contains(err.Error(), "a broken sink") {
			c.t.Errorf("%s: %v, want the panic as an error", text, err)
		}
	}
}
