package expr

import (
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// subset copies some rows out of a batch, and puts results back in their places.
type subset struct {
	rows    []int32
	of      int // rows in the batch
	taken   []*vector.Vector
	results *mixer
}

// choose selects the wanted rows, and returns their number.
func (s *subset) choose(wanted []bool) int {
	s.rows, s.of = vector.TrueRows(s.rows[:0], wanted), len(wanted)
	return len(s.rows)
}

// take returns the chosen rows of v, in the buffer with the given number.
func (s *subset) take(buffer int, v *vector.Vector) *vector.Vector {
	for len(s.taken) <= buffer {
		s.taken = append(s.taken, nil)
	}
	if s.taken[buffer] == nil {
		s.taken[buffer] = vector.New(v.Type)
	}
	s.taken[buffer].Take(v, s.rows)
	return s.taken[buffer]
}

// spread returns the values of v at the chosen rows, and NULL at the others. If
// none is chosen, v may be nil.
func (s *subset) spread(t *types.Type, v *vector.Vector) *vector.Vector {
	if s.results == nil {
		s.results = newMixer(t)
	}
	s.results.start(s.of)
	if len(s.rows) > 0 {
		s.results.place(s.rows)
		s.results.pool.Append(v)
	}
	return s.results.finish()
}

// mixer builds a vector from values that arrive in any order of rows.
type mixer struct {
	pool, out *vector.Vector
	positions []int32 // of each row's value in pool, or -1
	rows      []int32
}

func newMixer(t *types.Type) *mixer { return &mixer{pool: vector.New(t), out: vector.New(t)} }

func (m *mixer) start(rows int) {
	m.pool.Reset()
	vector.Fill(vector.Resize(&m.positions, rows), -1)
}

// place says which rows the next values added to pool belong to.
func (m *mixer) place(rows []int32) {
	next := int32(m.pool.Len)
	for i, row := range rows {
		m.positions[row] = next + int32(i)
	}
}

// add takes the wanted rows from v, which may be a constant.
func (m *mixer) add(v *vector.Vector, wanted []bool) {
	m.rows = vector.TrueRows(m.rows[:0], wanted)
	if v.Len == len(wanted) {
		m.place(m.rows)
		m.pool.AppendRows(v, m.rows)
		return
	}
	for _, row := range m.rows {
		m.positions[row] = int32(m.pool.Len)
	}
	m.pool.Append(v)
}

// finish returns the vector, with NULL in the rows that were given nothing.
func (m *mixer) finish() *vector.Vector {
	if slices.Contains(m.positions, -1) {
		afterNull := int32(m.pool.Len) + 1
		for i, position := range m.positions {
			m.positions[i] += position >> 31 & afterNull
		}
		m.pool.AppendNulls(1)
	}
	m.out.Take(m.pool, m.positions)
	return m.out
}

// branch is an operand that only some rows reach.
//
// While most rows reach it, it is evaluated for all, which needs no copy. Once
// that has failed, perhaps for a row that does not count, it never is again.
type branch struct {
	node    node
	typ     *types.Type
	columns []int
	leaf    bool // a column or a constant, which costs nothing for any rows
	careful bool
	subset  subset
	batch   vector.Batch
}

func (c *compiler) branches(exprs []Expr) []branch {
	branches := make([]branch, len(exprs))
	for i, e := range exprs {
		start := len(c.used)
		branches[i] = branch{node: c.compile(e), typ: e.Type(), leaf: countCalls(e) == 0}
		branches[i].columns = c.usedSince(start)
	}
	return branches
}

// eval returns a constant, or a value per row of b that is right in the wanted
// rows, of which there is at least one.
func (br *branch) eval(b *vector.Batch, wanted []bool) (*vector.Vector, error) {
	count := countTrue(wanted)
	if br.leaf || count == b.Len {
		return br.node.eval(b)
	}
	if !br.careful && count > b.Len/4 {
		if v, err := br.node.eval(b); err == nil {
			return v, nil
		}
		br.careful = true
	}
	br.batch.Len = br.subset.choose(wanted)
	vector.Resize(&br.batch.Columns, len(b.Columns))
	for i, position := range br.columns {
		br.batch.Columns[position] = br.subset.take(i, b.Columns[position])
	}
	v, err := br.node.eval(&br.batch)
	if err != nil {
		return nil, err
	}
	return br.subset.spread(br.typ, v), nil
}
