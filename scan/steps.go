package scan

import (
	"cmp"
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Simple marks a filter that is cheap, cannot fail, and goes by a row's values alone. A scan
// may run those that lead its filters in any order, and on values that no row has.
type Simple struct{ Filter }

// reorderRows is how many rows a worker reads between two looks at the order of its steps.
const reorderRows = 4 * vector.BatchRows

// step is one filter, or all simple ones that read the same single column.
type step struct {
	filters        []Filter
	columns        []int
	isSimple       bool
	tested, passed float64 // rows, of which earlier ones count for less

	// What the filters say of each number in a dictionary of that single column.
	dictionary *vector.Vector
	unjudged   int // rows that came with it before it had verdicts
	verdicts   []bool
	nullPasses bool
	flags      []bool
	rows       []int32
}

// newSteps returns the steps of filters, and how many at their start may change places.
func newSteps(filters []Filter) (steps []*step, movable int) {
	for _, filter := range filters {
		simple, isSimple := filter.(Simple)
		s := &step{columns: filter.Columns(), isSimple: isSimple && movable == len(steps)}
		if s.isSimple {
			filter = simple.Filter
			if i := slices.IndexFunc(steps, func(o *step) bool { return s.judgesValues() && slices.Equal(o.columns, s.columns) }); i >= 0 {
				steps[i].filters = append(steps[i].filters, filter)
				continue
			}
			movable++
		}
		s.filters, steps = []Filter{filter}, append(steps, s)
	}
	return steps, movable
}

// judgesValues reports whether the step can test a dictionary instead of its rows.
func (s *step) judgesValues() bool { return s.isSimple && len(s.columns) == 1 }

// reorder puts first the steps that have lately cost the least for each row they dropped.
func reorder(steps []*step) {
	rank := func(s *step) float64 { return float64(len(s.columns)) * (s.tested + 1) / (s.tested - s.passed + 1) }
	slices.SortStableFunc(steps, func(a, b *step) int { return cmp.Compare(rank(a), rank(b)) })
	for _, s := range steps {
		s.tested, s.passed = s.tested*0.9, s.passed*0.9
	}
}

// isCoded reports whether v has numbers as codes, which only a worker's own columns do.
func isCoded(v *vector.Vector) bool { return v.Dict != nil && v.Type.Layout() != types.Strings }

// selectByCodes lends the rows of b that pass, if it can tell from their codes. It judges
// a dictionary only once as many rows have come with it, so that short reads lose nothing.
func (s *step) selectByCodes(b *vector.Batch) (rows []int32, ok bool, err error) {
	if !s.judgesValues() || !isCoded(b.Columns[s.columns[0]]) {
		return nil, false, nil
	}
	v := b.Columns[s.columns[0]]
	if v.Dict != s.dictionary {
		s.dictionary, s.unjudged, s.verdicts = v.Dict, 0, s.verdicts[:0]
	}
	if len(s.verdicts) == 0 {
		if s.unjudged += v.Len; s.unjudged < v.Dict.Len {
			return nil, false, nil
		}
		if err := s.judgeDictionary(len(b.Columns)); err != nil {
			return nil, false, err
		}
	}
	codes := vector.Values[int32](v)
	if !v.HasNulls() {
		return passingCodes(vector.Resize(&s.rows, v.Len), codes, s.verdicts), true, nil
	}
	flags := vector.Resize(&s.flags, v.Len)
	vector.Gather(flags, s.verdicts, codes)
	bytes, null := vector.AsBytes(flags), byte(types.Bit(s.nullPasses))
	for i, valid := range vector.AsBytes(v.Valid) {
		bytes[i] = bytes[i]&valid | null&^valid
	}
	s.rows = vector.TrueRows(s.rows[:0], flags)
	return s.rows, true, nil
}

func passingCodes(rows, codes []int32, verdicts []bool) []int32 {
	n := 0
	for i, code := range codes {
		rows[n] = int32(i)
		n += types.Bit(verdicts[code])
	}
	return rows[:n]
}

func (s *step) judgeDictionary(width int) error {
	verdicts := vector.Resize(&s.verdicts, s.dictionary.Len)
	for from := 0; from < len(verdicts); from += vector.BatchRows {
		to := min(from+vector.BatchRows, len(verdicts))
		if err := s.judge(s.dictionary.Slice(from, to), width, verdicts[from:to]); err != nil {
			return err
		}
	}
	null, verdict := vector.New(s.dictionary.Type), []bool{false}
	null.AppendNulls(1)
	err := s.judge(null, width, verdict)
	s.nullPasses = verdict[0]
	return err
}

// judge says which values pass all filters, as the step's column among width.
func (s *step) judge(values *vector.Vector, width int, verdicts []bool) error {
	b := &vector.Batch{Len: values.Len, Columns: make([]*vector.Vector, width)}
	b.Columns[s.columns[0]] = values
	vector.Fill(verdicts, true)
	for _, filter := range s.filters {
		rows, err := filter.Select(b)
		if err != nil {
			return err
		}
		passed := vector.Resize(&s.flags, values.Len)
		clear(passed)
		for _, row := range rows {
			passed[row] = verdicts[row]
		}
		copy(verdicts, passed)
	}
	return nil
}
