package engine_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// windowRow is a row of the model's table. A NULL key is math.MaxInt32, and so sorts last.
type windowRow struct {
	id, part, key int64
	value         types.Value
}

// frameModels compute each function from the values of a frame that are not NULL.
var frameModels = map[string]func(values []int64) types.Value{
	"sum(v)":                     func(v []int64) types.Value { return sumOf(v) },
	"min(v)":                     func(v []int64) types.Value { return slices.Min(v) },
	"sum(DISTINCT v)":            func(v []int64) types.Value { return sumOf(slices.Compact(sorted(v))) },
	"median(v)":                  func(v []int64) types.Value { return middleOf(sorted(v)) },
	"median(DISTINCT v)":         func(v []int64) types.Value { return middleOf(slices.Compact(sorted(v))) },
	"mode(v)":                    modeOf,
	"any_value(v)":               func(v []int64) types.Value { return v[0] },
	"last_value(v IGNORE NULLS)": func(v []int64) types.Value { return v[len(v)-1] },
	"string_agg(v, ' ')":         func(v []int64) types.Value { return strings.Trim(fmt.Sprint(v), "[]") },
	"arg_max(v, v // 4)":         func(v []int64) types.Value { return slices.MaxFunc(v, byQuarter) },
}

func byQuarter(a, b int64) int { return cmp.Compare(a/4, b/4) }

func sorted(values []int64) []int64 { return slices.Sorted(slices.Values(values)) }

func sumOf(values []int64) (sum int64) {
	for _, v := range values {
		sum += v
	}
	return sum
}

func middleOf(v []int64) float64 { return float64(v[(len(v)-1)/2]+v[len(v)/2]) / 2 }

func modeOf(values []int64) types.Value {
	var counts [16]int
	for _, v := range values {
		counts[v]++
	}
	return slices.MaxFunc(values, func(a, b int64) int { return counts[a] - counts[b] })
}

// randomPartitions returns many small partitions and a few larger ones, each in order.
func randomPartitions(r *rand.Rand, rows int) (partitions [][]windowRow) {
	for id := 0; id < rows; {
		part := make([]windowRow, 1+r.IntN([]int{3, 10, 10, 80}[r.IntN(4)]))
		for i := range part {
			part[i] = windowRow{id: int64(id), part: int64(len(partitions)), key: r.Int64N(20), value: r.Int64N(16)}
			if id++; r.IntN(10) == 0 {
				part[i].key = math.MaxInt32
			}
			if r.IntN(5) == 0 {
				part[i].value = nil
			}
		}
		slices.SortStableFunc(part, func(a, b windowRow) int { return cmp.Compare(a.key, b.key) })
		partitions = append(partitions, part)
	}
	return partitions
}

const unboundedOffset = 1 << 40

func spellBound(offset int64) string {
	text := fmt.Sprint(max(offset, -offset))
	if offset == unboundedOffset || offset == -unboundedOffset {
		text = "UNBOUNDED"
	}
	return []string{text + " PRECEDING", "CURRENT ROW", text + " FOLLOWING"}[1+cmp.Compare(offset, 0)]
}

// positionsIn gives each row the number that a frame's offsets are measured in.
func positionsIn(part []windowRow, unit string) []int64 {
	positions := make([]int64, len(part))
	for i, row := range part {
		switch {
		case unit == "RANGE":
			positions[i] = row.key
		case i > 0:
			positions[i] = positions[i-1] + int64(types.Bit(unit == "ROWS" || row.key != part[i-1].key))
		}
	}
	return positions
}

// framesOf lists, for each row, the values in its frame that are not NULL.
func framesOf(part []windowRow, unit string, start, end int64) [][]int64 {
	positions, frames := positionsIn(part, unit), make([][]int64, len(part))
	for i, row := range part {
		start, end := start, end
		if unit == "RANGE" && row.key == math.MaxInt32 { // an offset from NULL finds the other NULLs
			start, end = start/unboundedOffset*unboundedOffset, end/unboundedOffset*unboundedOffset
		}
		for j, other := range part {
			if d := positions[j] - positions[i]; start <= d && d <= end && other.value != nil {
				frames[i] = append(frames[i], other.value.(int64))
			}
		}
	}
	return frames
}

func TestFramesAgreeWithModel(t *testing.T) {
	r, c := rand.New(rand.NewPCG(4, 4)), newClient(t)
	partitions := randomPartitions(r, 2*vector.BatchRows+500) // several chunks
	var rows [][]types.Value
	for _, row := range slices.Concat(partitions...) {
		rows = append(rows, []types.Value{row.id, row.part, row.key, row.value})
	}
	c.mustExecute("CREATE TABLE t (id BIGINT, part BIGINT, k BIGINT, v BIGINT)", nil)
	c.mustExecute("INSERT INTO t VALUES (?, ?, ?, ?)", batchOf(rows, slices.Repeat([]*types.Type{types.BigIntType}, 4)...))
	calls := slices.Sorted(maps.Keys(frameModels))
	for round := range 15 {
		unit := []string{"ROWS", "RANGE", "GROUPS"}[round%3]
		offsets := []int64{-unboundedOffset, -9, -2, 0, 0, 1, 7, unboundedOffset}
		first := r.IntN(len(offsets) - 1)
		start, end := offsets[first], offsets[max(1, first+r.IntN(len(offsets)-first))]
		order := fmt.Sprintf("nullif(k, %d)", math.MaxInt32)
		if unit == "ROWS" {
			order += ", id"
		}
		// Only ROWS orders the peers in its ORDER BY; the sort keeps them as they were written.
		query := fmt.Sprintf("SELECT %s OVER w FROM (SELECT * FROM t ORDER BY id LIMIT 100000) "+
			"WINDOW w AS (PARTITION BY part ORDER BY %s %s BETWEEN %s AND %s) ORDER BY id",
			strings.Join(calls, " OVER w, "), order, unit, spellBound(start), spellBound(end))
		want := make([][]types.Value, len(rows))
		for _, part := range partitions {
			for i, values := range framesOf(part, unit, start, end) {
				want[part[i].id] = make([]types.Value, len(calls))
				for f := 0; f < len(calls) && len(values) > 0; f++ {
					want[part[i].id][f] = frameModels[calls[f]](values)
				}
			}
		}
		checkRows(t, query, c.mustQuery(query), want)
	}
}

// Going through each of these frames would take 10^10 steps.
func TestWideFramesAreNotQuadratic(t *testing.T) {
	const rows, width = 200_000, 100_000
	got := newClient(t).mustQuery(fmt.Sprintf(`
		SELECT i, min(i) OVER w, median(i) OVER w, count(DISTINCT i %% 70000) OVER w, mode(i // 3) OVER w
		FROM range(%d) r(i) WINDOW w AS (ORDER BY i ROWS %d PRECEDING) QUALIFY i %% 1000 = 999 ORDER BY i`, rows, width))
	var want [][]types.Value
	for i := int64(999); i < rows; i += 1000 {
		first := max(0, i-width)
		want = append(want, []types.Value{i, first, float64(first+i) / 2, min(i-first+1, 70000), (first + 2) / 3})
	}
	checkRows(t, "sliding", got, want)
}

// A month before 31 March at 06:00 is earlier than a month before 30 March at 18:00.
func TestFramesThatMoveBackwards(t *testing.T) {
	var times []time.Time
	var want [][]types.Value
	for i := range 400 {
		now := time.Date(2023, 1, 1, 6*i, 0, 0, 0, time.UTC)
		start := now.AddDate(0, -1, 0)
		if start.Month() == now.Month() {
			start = start.AddDate(0, 0, -start.Day())
		}
		times = append(times, now)
		first := slices.IndexFunc(times, func(t time.Time) bool { return !t.Before(start) })
		want = append(want, []types.Value{int64(i - first + 1), int64(first)})
	}
	checkRows(t, "a month", newClient(t).mustQuery(`SELECT count(*) OVER w, first_value(i) OVER w FROM range(400) r(i)
		WINDOW w AS (ORDER BY TIMESTAMP '2023-01-01' + INTERVAL (6 * i) HOUR RANGE INTERVAL 1 MONTH PRECEDING)
		ORDER BY i`), want)
}

func TestWindowsAndCollectedValuesStayInBudget(t *testing.T) {
	c := newClient(t).reopen(t, 24<<20)
	checkRows(t, "small partitions", c.mustQuery(
		"SELECT sum(n) FROM (SELECT count(*) OVER (PARTITION BY i // 4 ORDER BY i) AS n FROM range(100000) r(i))"),
		[][]types.Value{{int64(250_000)}})
	for _, query := range []string{
		"SELECT sum(i) OVER () FROM range(2000000) r(i)",
		"SELECT list(i) OVER (ORDER BY i) FROM range(20000) r(i)",
		"SELECT median(i) FROM range(4000000) r(i)",
		"SELECT string_agg(i) FROM range(4000000) r(i)",
	} {
		if _, err := collect(t.Context(), c.mustPlan(query)); fault.KindOf(err) != fault.Limit {
			t.Errorf("%s: got %v, want the memory limit's error", query, err)
		}
	}
}

func TestWindowStopsEarly(t *testing.T) {
	c := newClient(t)
	const query = "SELECT row_number() OVER (PARTITION BY i // 2 ORDER BY i) FROM range(100000) r(i)"
	checkRows(t, "LIMIT", c.mustQuery(query+" LIMIT 2 OFFSET 30001"), [][]types.Value{{int64(2)}, {int64(1)}})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := each(ctx, c.mustPlan(query), func(*vector.Batch) error { cancel(); return nil })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancelling", err)
	}
}

// Workers share these rows, so their states are merged.
func TestAggregatesOfManyRows(t *testing.T) {
	const n = 100_000 // in each group
	rows := newClient(t).mustQuery(fmt.Sprintf(`
		SELECT approx_count_distinct(v), approx_count_distinct(v %% 3000), var_pop(v), regr_slope(3 * v, v),
		approx_count_distinct(v %% 400), count(DISTINCT v // 2), median(v), arg_max(v::STRING, v),
		last(v ORDER BY v DESC), bit_xor(v), mode(greatest(v, 1)), list(v ORDER BY v DESC)[70000]
		FROM (SELECT i %% 2 AS g, i // 2 AS v FROM range(%d) r(i)) GROUP BY g`, 2*n))
	want := []types.Value{
		int64(400), int64(n / 2), (n - 1) / 2.0, fmt.Sprint(n - 1), int64(0), int64(0), int64(1), int64(n - 70000),
	}
	checkRows(t, "exact results", [][]types.Value{rows[0][4:], rows[1][4:]}, [][]types.Value{want, want})
	for i, near := range []struct{ want, tolerance float64 }{{n, 0.05}, {3000, 0.05}, {(n*n - 1) / 12.0, 1e-9}, {3, 1e-9}} {
		got, _ := rows[0][i].(float64)
		if count, ok := rows[0][i].(int64); ok {
			got = float64(count)
		}
		if math.Abs(got/near.want-1) > near.tolerance {
			t.Errorf("column %d is %v, want about %v", i+1, got, near.want)
		}
	}
}
