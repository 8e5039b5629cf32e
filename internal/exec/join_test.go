package exec

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

// The columns of each side of a modelled join. Its keys follow.
const (
	comparedColumn = iota // by a condition
	testedColumn          // and the next, by a Test
	_
	payloadColumn
	firstKeyColumn
)

// joinModel is a join, and the same by nested loops.
type joinModel struct {
	node        *plan.Join
	left, right [][]types.Value
	tested      int    // how many columns the Test compares
	testOp      string // "=" or "<"
}

// keyPool returns a type and the values that a key takes.
func (r *rig) keyPool(n int) (t *types.Type, pool []types.Value) {
	if r.IntN(3) == 0 {
		fields := vectortest.Fields(r.Rand)
		t = fields[r.IntN(len(fields))].Type.WithNotNull(false)
		for range n {
			pool = append(pool, vectortest.Value(r.Rand, t, 0.1))
		}
		if t.IsFloating() {
			pool = append(pool, 0.0, math.Copysign(0, -1), math.NaN())
		}
		return t, pool
	}
	shapes := [][]int64{{-5, 1}, {0, 900}, {-1 << 40, 1 << 30}, {math.MaxInt64 - 9, 1}, {math.MinInt64, 1 << 57}}
	shape := shapes[r.IntN(len(shapes))]
	for i := range int64(n) {
		pool = append(pool, shape[0]+i*shape[1])
	}
	if shape[1] < 1000 && shape[0] <= 0 {
		return types.IntType, pool
	}
	return types.BigIntType, pool
}

func (r *rig) newJoinModel(kind plan.JoinKind) *joinModel {
	m := &joinModel{node: &plan.Join{Kind: kind}}
	payloads := vectortest.Fields(r.Rand)
	columnTypes := []*types.Type{types.IntType, types.IntType, types.StringType, types.StringType}
	if r.IntN(2) == 0 {
		columnTypes[payloadColumn] = payloads[r.IntN(len(payloads))].Type.WithNotNull(false)
	}
	pools := [][]types.Value{{int64(1), int64(2), int64(3)}, {int64(1), int64(2), int64(7)}, {"", "a", "b"}, nil}
	for range 5 {
		pools[payloadColumn] = append(pools[payloadColumn], vectortest.Value(r.Rand, columnTypes[payloadColumn], 0.1))
	}
	keys := []int{0, 1, 1, 1, 2, 2, 3}[r.IntN(7)]
	for range keys {
		t, pool := r.keyPool([]int{1, 4, 100}[r.IntN(4-min(keys, 2))%3])
		columnTypes, pools = append(columnTypes, t), append(pools, pool)
	}
	left, right := plan.Map(columnTypes, r.column), plan.Map(columnTypes, r.column)
	m.left, m.right = r.randomRows(pools), r.randomRows(pools)
	j := m.node
	j.Left, j.Right = r.rowsIn(left, m.left, 1+r.IntN(40)), r.rowsIn(right, m.right, 1+r.IntN(40))
	for c := firstKeyColumn; c < len(left); c++ {
		j.Keys = append(j.Keys, plan.JoinKey{Left: left[c], Right: right[c], NullsMatch: r.IntN(3) == 0})
	}
	if r.IntN(2) == 0 {
		j.Conditions = []expr.Expr{r.call("<", left[comparedColumn], right[comparedColumn])}
	}
	if kind == plan.Mark {
		j.Mark, m.tested, m.testOp = r.column(types.BooleanType), r.IntN(3), []string{"=", "=", "<"}[r.IntN(3)]
	}
	var tests []expr.Expr
	for c := testedColumn; c < testedColumn+m.tested; c++ {
		tests = append(tests, r.call(m.testOp, left[c], right[c]))
		j.Test = r.call("and", tests...)
	}
	j.HoldsLeft = keys > 0 && j.Test == nil && r.IntN(2) == 0
	if r.IntN(3) == 0 {
		j.Outputs = slices.DeleteFunc(slices.Clone(j.Available()), func(*expr.Column) bool { return r.IntN(2) == 0 })
	}
	return m
}

// randomRows draws each column from its pool. Sometimes the first key is unique.
func (r *rig) randomRows(pools [][]types.Value) [][]types.Value {
	rows, nulls := make([][]types.Value, []int{0, 1, 5, 60, 60}[r.IntN(5)]), []float64{0, 0.03, 0.3}[r.IntN(3)]
	for i := range rows {
		rows[i] = plan.Map(pools, func(pool []types.Value) types.Value {
			if r.Float64() < nulls {
				return nil
			}
			return pool[r.IntN(len(pool))]
		})
	}
	if len(pools) > firstKeyColumn && r.IntN(3) == 0 {
		rows = rows[:min(len(rows), len(pools[firstKeyColumn]))]
		for i, row := range rows {
			row[firstKeyColumn] = pools[firstKeyColumn][i]
		}
	}
	return rows
}

func notDistinct(a, b types.Value) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	if items, nested := a.([]types.Value); nested {
		return slices.EqualFunc(items, b.([]types.Value), notDistinct)
	}
	return types.Compare(a, b) == 0
}

func (m *joinModel) matches(left, right []types.Value) bool {
	for k, key := range m.node.Keys {
		if a, b := left[firstKeyColumn+k], right[firstKeyColumn+k]; !notDistinct(a, b) || a == nil && !key.NullsMatch {
			return false
		}
	}
	a, b := left[comparedColumn], right[comparedColumn]
	return len(m.node.Conditions) == 0 || a != nil && b != nil && types.Compare(a, b) < 0
}

// test is true, false or nil.
func (m *joinModel) test(left, right []types.Value) (truth types.Value) {
	truth = true
	for c := testedColumn; c < testedColumn+m.tested; c++ {
		if left[c] == nil || right[c] == nil {
			truth = nil
		} else if order := types.Compare(left[c], right[c]); m.testOp == "=" && order != 0 || m.testOp == "<" && order >= 0 {
			return false
		}
	}
	return truth
}

// rows returns the result in all available columns, unless a Single join fails.
func (m *joinModel) rows() (rows [][]types.Value, fails bool) {
	kind, nulls := m.node.Kind, make([]types.Value, len(m.node.Left.Columns()))
	for _, left := range m.left {
		var pairs [][]types.Value
		mark := types.Value(false)
		for _, right := range m.right {
			if m.matches(left, right) {
				pairs = append(pairs, slices.Concat(left, right))
				if truth := m.test(left, right); mark != true && truth != false {
					mark = truth
				}
			}
		}
		switch {
		case kind == plan.Single && len(pairs) > 1:
			return nil, true
		case kind == plan.Mark:
			rows = append(rows, append(slices.Clip(left), mark))
		case kind == plan.Semi || kind == plan.Anti:
			if (len(pairs) > 0) == (kind == plan.Semi) {
				rows = append(rows, left)
			}
		case len(pairs) == 0 && kind != plan.Inner:
			rows = append(rows, slices.Concat(left, nulls))
		default:
			rows = append(rows, pairs...)
		}
	}
	for _, right := range m.right {
		if kind == plan.Full && !slices.ContainsFunc(m.left, func(left []types.Value) bool { return m.matches(left, right) }) {
			rows = append(rows, slices.Concat(nulls, right))
		}
	}
	return rows, false
}

func TestJoinsAgreeWithNestedLoops(t *testing.T) {
	r := newRig(t, 1)
	for round := range 1400 {
		m := r.newJoinModel(plan.JoinKind(round % int(plan.Mark+1)))
		rows, fails := m.rows()
		for i, row := range rows {
			rows[i] = plan.Map(m.node.Columns(), func(c *expr.Column) types.Value { return row[slices.Index(m.node.Available(), c)] })
		}
		for _, limit := range []int64{ampleBudget, r.Int64N(2) * r.Int64N(20_000)} {
			if !fails {
				r.expect(m.node, 1+r.IntN(3), limit, rows)
			} else if _, err := r.text(m.node, 1+r.IntN(3), limit); !errors.Is(err, errSecondMatch) {
				t.Fatalf("%s with two matches, in %d bytes: %v", m.node, limit, err)
			}
		}
	}
	if r.dir.Written.Load() == 0 {
		t.Error("nothing was spilled")
	}
}

func bigint(n int64) expr.Expr { return expr.NewConstant(n, types.BigIntType) }

// TestLargeJoins has enough rows for parallel builds and for partitions of partitions.
// Row i of each side has the key i % distinct.
func TestLargeJoins(t *testing.T) {
	const leftRows, rightRows = 60_000, 140_000
	r := newRig(t, 2)
	spreads := []func(expr.Expr) expr.Expr{
		func(e expr.Expr) expr.Expr { return e },
		func(e expr.Expr) expr.Expr { return r.call("*", e, bigint(30)) },
		func(e expr.Expr) expr.Expr { return r.call("*", e, bigint(1<<30)) },
		func(e expr.Expr) expr.Expr { return r.call("concat", expr.Text("key "), e) },
	}
	for i, spread := range spreads {
		for _, distinct := range []int64{rightRows, 50_000} {
			left, right := r.count(leftRows), r.count(rightRows)
			node := &plan.Join{Kind: plan.Full, Left: left, Right: right, Keys: []plan.JoinKey{{
				Left: spread(left.Column), Right: spread(r.call("%", right.Column, bigint(distinct))),
			}}}
			for _, limit := range []int64{ampleBudget, 4 << 20, 128 << 10}[:2+i%2] {
				seen, alone := make([]int, rightRows), 0
				err := r.push(t.Context(), node, 3, limit, func(b *vector.Batch) error {
					for row := range b.Len {
						l, r := b.Columns[0].Value(row), b.Columns[1].Value(row)
						if r == nil {
							alone++
						} else if key := r.(int64) % distinct; l == key || l == nil && key >= leftRows {
							seen[r.(int64)]++
						} else {
							t.Fatalf("%s pairs %v and %v", node, l, r)
						}
					}
					return nil
				})
				if err != nil || slices.Min(seen) != 1 || slices.Max(seen) != 1 || alone != int(max(0, leftRows-distinct)) {
					t.Fatalf("%s in %d bytes: %v; %d left rows alone", node, limit, err, alone)
				}
			}
		}
	}
}

func (r *rig) countRows(node plan.Node, limit int64) (rows int) {
	r.Helper()
	err := r.push(r.Context(), node, 2, limit, func(b *vector.Batch) error {
		if b.Len > vector.BatchRows || b.Len > 1 && b.Size(0, b.Len) > 2*gatheredBytes {
			r.Errorf("a batch has %d rows and %d bytes", b.Len, b.Size(0, b.Len))
		}
		rows += b.Len
		return nil
	})
	if err != nil {
		r.Fatal(err)
	}
	return rows
}

// Each of these would test over 10^10 pairs if it were a nested loop.
func TestSemiJoinsAreNotQuadratic(t *testing.T) {
	const n = 300_000
	r := newRig(t, 3)
	left, right := r.count(n), r.count(n)
	oneKey := []plan.JoinKey{{Left: r.call("//", left.Column, bigint(n)), Right: r.call("//", right.Column, bigint(n))}}
	differ := []expr.Expr{r.call("<>", left.Column, right.Column)}
	in := r.call("=", r.call("nullif", right.Column, bigint(5)), r.call("nullif", r.call("*", left.Column, bigint(2)), bigint(8)))
	for _, node := range []*plan.Join{
		{Kind: plan.Semi, Keys: oneKey},
		{Kind: plan.Semi, Keys: oneKey, HoldsLeft: true},
		{Kind: plan.Semi, Keys: oneKey, Conditions: differ},
		{Kind: plan.Mark, Mark: r.column(types.BooleanType), Test: in},
	} {
		node.Left, node.Right = left, right
		for _, limit := range []int64{ampleBudget, 8 << 20} {
			if rows := r.countRows(node, limit); rows != n {
				t.Errorf("%s: %d rows", node, rows)
			}
		}
	}
	const few = 2000
	left.Count, right.Count = few, 20*n
	oneKey[0].Right = r.call("//", right.Column, bigint(right.Count))
	node := &plan.Join{Kind: plan.Semi, Left: left, Right: right, Keys: oneKey, Conditions: differ, HoldsLeft: true}
	if rows := r.countRows(node, ampleBudget); rows != few {
		t.Errorf("%s: %d rows", node, rows)
	}
}

func TestJoinedBatchesAreBounded(t *testing.T) {
	r := newRig(t, 4)
	wide := r.rowsIn([]*expr.Column{r.column(types.StringType)}, [][]types.Value{{strings.Repeat("x", 100_000)}, {"y"}}, 2)
	for _, node := range []*plan.Join{{Left: wide, Right: r.count(500)}, {Left: r.count(500), Right: wide}} {
		if rows := r.countRows(node, ampleBudget); rows != 1000 {
			t.Errorf("%d rows", rows)
		}
	}
}

func TestEmptyHeldSideSkipsTheOther(t *testing.T) {
	r := newRig(t, 5)
	for _, kind := range []plan.JoinKind{plan.Inner, plan.Semi} {
		r.expect(&plan.Join{Kind: kind, Left: r.count(math.MaxInt64), Right: r.count(0)}, 2, ampleBudget, nil)
	}
}

// These joins would take minutes if the end of ctx went unseen.
func TestJoinStopsAndCleansUp(t *testing.T) {
	r := newRig(t, 6)
	left, right := r.count(200_000), r.count(200_000)
	early := r.call("<", r.call("+", left.Column, r.call("%", right.Column, bigint(vector.BatchRows))), bigint(1))
	parity := []plan.JoinKey{{Left: r.call("%", left.Column, bigint(2)), Right: r.call("%", right.Column, bigint(2))}}
	for _, limit := range []int64{ampleBudget, 2 << 20} {
		for _, node := range []*plan.Join{{Left: left, Right: right, Conditions: []expr.Expr{early}}, {Left: left, Right: right, Keys: parity}} {
			ctx, cancel := context.WithCancel(t.Context())
			batches := 0
			err := r.push(ctx, node, 1, limit, func(*vector.Batch) error {
				batches++
				cancel()
				return nil
			})
			if !errors.Is(err, context.Canceled) || batches != 1 {
				t.Errorf("%s: %v after %d batches", node, err, batches)
			}
			refusal := errors.New("the sink refuses")
			if err := r.push(t.Context(), node, 1, limit, func(*vector.Batch) error { return refusal }); !errors.Is(err, refusal) {
				t.Errorf("%s: %v", node, err)
			}
		}
	}
}

func TestKeysWithOneHashStayApart(t *testing.T) {
	keys := []*vector.Vector{vector.Of(types.StringType, "a", "b", "a", "c")}
	x := &joinIndex{keyCoding: keyCoding{hashed: true}, keys: keys, next: make([]int32, 4)}
	if err := x.fillSlots(t.Context(), 2, []uint64{7, 7, 7, 7}); err != nil {
		t.Fatal(err)
	}
	reader := indexReader{words: []uint64{7, 7, 7, 7}, heads: make([]int32, 4)}
	reader.findSlots(x, []*vector.Vector{vector.Of(types.StringType, "c", "d", "a", "b")})
	if !slices.Equal(reader.heads, []int32{3, noRow, 0, 1}) || !slices.Equal(x.next, []int32{3, 0, 0, 0}) {
		t.Errorf("heads %v, links %v", reader.heads, x.next)
	}
}
