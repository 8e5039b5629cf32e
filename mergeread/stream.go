package mergeread

import (
	"context"
	"errors"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// ErrNeedsAll says that a partial merge would have changed a row.
var ErrNeedsAll = errors.New("a key's versions cannot be folded apart from its others")

// Output says what becomes of the records that Stream makes.
type Output struct {
	Fields []types.Field
	// Sink takes, in order of key, Fields and then each record's sequence number
	// and kind.
	Sink            vector.Sink
	KeepRetractions bool
	// IsPartial says that the keys may have versions outside the section.
	IsPartial bool
	// Supersede takes each position in a probed file whose row a result replaces.
	Supersede func(file *File, position int64)
}

// Stream merges each key's versions into one record, as a compaction stores it.
// A probed file takes part only for the keys of the others, and where its row
// wins, the key has no result.
func Stream(ctx context.Context, job Job, out Output) error {
	s, err := newStream(job, out)
	if err != nil {
		return err
	}
	return s.run(ctx, s.sendWindow)
}

func newStream(job Job, out Output) (_ *stream, err error) {
	stored := slices.Concat(out.Fields, []types.Field{paimon.SequenceField, paimon.KindField})
	s := &stream{merge: newMerge(job), Output: out, pool: vector.NewBatch(stored), sorted: vector.NewBatch(stored)}
	for _, field := range out.Fields {
		s.sources = append(s.sources, s.addColumn(field))
	}
	if s.Folds() {
		s.foldsInParts = s.FoldsInParts()
		s.folding, err = newFolding(s.merge, out.Fields)
	}
	return s, err
}

type stream struct {
	*merge
	Output
	sources      []int // of Fields, among the merge's columns
	folding      *folding
	foldsInParts bool

	results []result
	lasts   []record // the last version of each folded key
	// pool holds the folded rows, then each cursor's chosen ones.
	pool, sorted  *vector.Batch
	order, starts []int32
}

// result is a key's row among the chosen of a run or, for run -1, among the folded.
type result struct{ run, row int32 }

func (s *stream) sendWindow() error {
	if err := s.chooseResults(); err != nil || len(s.results) == 0 {
		return err
	}
	if err := s.fillPool(); err != nil {
		return err
	}
	kinds := vector.Values[uint8](s.pool.Columns[len(s.Fields)+1])
	s.order = s.order[:0]
	for _, r := range s.results {
		if row := s.starts[r.run+1] + r.row; s.KeepRetractions || kinds[row]&1 == 0 {
			s.order = append(s.order, row)
		}
	}
	if len(s.order) == s.pool.Len && slices.IsSorted(s.order) {
		return s.Sink(s.pool)
	}
	for rows := range slices.Chunk(s.order, vector.BatchRows) {
		s.sorted.Take(s.pool, rows)
		if err := s.Sink(s.sorted); err != nil {
			return err
		}
	}
	return nil
}

// forgetResults begins a window.
func (s *stream) forgetResults() {
	s.results, s.lasts = s.results[:0], s.lasts[:0]
	for run, c := range s.active {
		c.run, c.chosen = run, c.chosen[:0]
	}
	if s.folding != nil {
		s.folding.begin()
	}
}

func (s *stream) chooseResults() error {
	s.forgetResults()
	if c := s.active[0]; len(s.active) == 1 {
		for row := c.at; row < c.to && !c.file.IsProbed; row++ {
			if len(c.hidden) == 0 || !c.hidden[row] {
				s.choose(record{c, row})
			}
		}
		return nil
	}
	for i, rest := 0, s.superseded; i < len(s.items); i++ {
		if len(rest) == 0 || int(rest[0]) != i {
			s.choose(s.record(s.items[i]))
			continue
		}
		n := consecutive(rest)
		if err := s.resolve(s.items[i : i+n+1]); err != nil {
			return err
		}
		i, rest = i+n, rest[n:]
	}
	return nil
}

// choose makes a record its key's result, unless it stays where it is.
func (s *stream) choose(r record) {
	if !r.file.IsProbed {
		s.results = append(s.results, result{int32(r.run), int32(len(r.chosen))})
		r.chosen = append(r.chosen, int32(r.row))
	}
}

// chooseFolded makes a key's result of all these versions.
func (s *stream) chooseFolded(items []uint64) {
	s.results = append(s.results, result{-1, int32(len(s.lasts))})
	s.lasts = append(s.lasts, s.record(items[len(items)-1]))
	s.folding.addKey(items)
}

// resolve finds the result of a key with several versions.
func (s *stream) resolve(items []uint64) error {
	probed, hasRetraction := 0, false
	for _, item := range items {
		r := s.record(item)
		probed, hasRetraction = probed+types.Bit(r.file.IsProbed), hasRetraction || r.isRetract()
	}
	last := s.record(items[len(items)-1])
	switch {
	case probed == len(items):
		return nil
	case s.engine == paimon.FirstRow && hasRetraction:
		return s.refuseRetract()
	case s.engine == paimon.FirstRow:
		if probed == 0 {
			s.choose(s.record(items[0]))
		}
		return nil
	case s.folding == nil && last.file.IsProbed:
		return nil
	case s.folding == nil:
		s.choose(last)
	case s.IsPartial && (hasRetraction || !s.foldsInParts):
		return Error{ErrNeedsAll}
	default:
		s.chooseFolded(items)
	}
	for i := 0; i < len(items) && probed > 0; i++ {
		if r := s.record(items[i]); r.file.IsProbed {
			s.Supersede(r.file, r.first+int64(r.row))
		}
	}
	return nil
}

func (s *stream) fillPool() error {
	s.pool.Reset()
	values, sequences, kinds := s.pool.Columns[:len(s.Fields)], s.pool.Columns[len(s.Fields)], s.pool.Columns[len(s.Fields)+1]
	for _, c := range s.active {
		if len(c.chosen) > 0 || len(s.lasts) > 0 {
			if err := c.loadOrder(false); err != nil {
				return err
			}
		}
	}
	if len(s.lasts) > 0 {
		folded, err := s.folding.fold(values)
		if err != nil {
			return err
		}
		copy(vector.Extend[uint8](kinds, len(folded)), folded)
		numbers := vector.Extend[int64](sequences, len(s.lasts))
		for i, r := range s.lasts {
			numbers[i] = r.sequence()
		}
	}
	s.starts = append(s.starts[:0], 0)
	for _, c := range s.active {
		s.starts = append(s.starts, int32(kinds.Len))
		if err := c.appendRows(values, s.sources, c.chosen); err != nil {
			return err
		}
		vector.Gather(vector.Extend[uint8](kinds, len(c.chosen)), c.kinds, c.chosen)
		numbers := vector.Extend[int64](sequences, len(c.chosen))
		for i, row := range c.chosen {
			numbers[i] = record{c, int(row)}.sequence()
		}
	}
	s.pool.Len = kinds.Len
	return nil
}
