package write

import (
	"context"
	"errors"
	"slices"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// runPick divides a bucket's sorted runs. Newer ones are left only where there are
// too many for one merge.
type runPick struct {
	newer, picked, older []pile
}

func (r *rewrite) pickRuns(fanIn int) {
	runs, options := sortedRuns(r.live), r.table.Options
	n := pickRuns(runs, r.policy)
	switch {
	case r.full && (len(runs) > 1 || runs[0].level() < r.topLevel() || slices.ContainsFunc(r.live, r.holdsDeadRows)):
		n = len(runs)
	case n == 0 && (!liftsLevel0(r.table) || runs[0].level() > 0):
		return
	}
	skipped := max(0, countLevel0(runs)-fanIn)
	if names, _ := options.SequenceFields(); len(names) > 0 && options.Folds() && !options.HidesLevel0() {
		skipped = 0 // a newer version may belong between two that would be folded
	}
	if skipped > 0 {
		n = 0 // the large levels are left to the last step
	}
	n = skipped + completePick(runs[skipped:], n)
	r.runs = runPick{newer: runs[:skipped], picked: runs[skipped:n], older: runs[n:]}
}

func (r *rewrite) topLevel() int32 {
	top := r.table.Options.TopLevel()
	for _, e := range r.live {
		top = max(top, e.File.Level)
	}
	return top
}

func mayRetract(e *paimon.Entry) bool { return e.File.DeleteRows == nil || *e.File.DeleteRows > 0 }

func (r *rewrite) holdsDeadRows(e *paimon.Entry) bool { return mayRetract(e) || r.vectors.has(e) }

// mergeRuns makes one run of the picked ones, or of all if a folding engine
// would otherwise change a row.
func (j *rewriteJob) mergeRuns(ctx context.Context) error {
	m := j.newRunMerge()
	err := m.run(ctx)
	if _, isOwn := errors.AsType[mergeread.Error](err); !isOwn || !m.output.IsPartial {
		return err
	}
	// Besides ErrNeedsAll, a sum may overflow that the older versions bring back.
	j.abandoned, j.written, j.change = j.written, nil, change{}
	j.runs.picked, j.runs.older = slices.Concat(j.runs.picked, j.runs.older), nil
	return j.newRunMerge().run(ctx)
}

// runMerge is one attempt to merge a pick.
//
// In a table with deletion vectors, and under first-row, a key has one live row
// above level 0. So the older runs are probed for the keys of level 0, and a row
// that is superseded there is marked in its file's deletion vector. A table that
// looks up without deletion vectors is probed too, but the old row stays, hidden
// by the lower level.
type runMerge struct {
	*rewriteJob
	level  int32
	probed []*paimon.Entry
	output mergeread.Output
}

func (j *rewriteJob) newRunMerge() *runMerge {
	m := &runMerge{rewriteJob: j, level: j.topLevel()}
	if len(j.runs.older) > 0 {
		m.level = j.runs.older[0].level() - 1
	}
	m.output = mergeread.Output{Fields: j.input, Supersede: func(f *mergeread.File, row int64) { j.vectors.mark(f.Name, row) }}
	options := j.table.Options
	if options.HasUniqueLevels() {
		m.probed = filesOf(j.runs.older)
		return m
	}
	m.output.KeepRetractions = len(j.runs.older)+len(j.runs.newer) > 0
	if options.LooksUp() && !options.KeepsLastRecord() { // else the older row has no bearing on the result
		m.probed, m.output.Supersede = filesOf(j.runs.older), func(*mergeread.File, int64) {}
	} else {
		m.output.IsPartial = len(j.runs.older) > 0
	}
	return m
}

// run goes through the sections in order of key. A large file that is a section
// by itself only changes its level; the files between such are merged.
func (m *runMerge) run(ctx context.Context) error {
	sections, err := m.reader.Sections(ctx, filesOf(m.runs.picked))
	if err != nil {
		return err
	}
	var waiting []*paimon.Entry
	for _, files := range sections {
		if len(files) > 1 || files[0].File.Size < m.policy.SmallFile {
			waiting = append(waiting, files...)
			continue
		}
		if err := m.place(ctx, waiting); err != nil {
			return err
		}
		if err := m.place(ctx, files); err != nil {
			return err
		}
		waiting = nil
	}
	if err := m.place(ctx, waiting); err != nil {
		return err
	}
	return m.logMerge(ctx, m.level)
}

// place puts the rows of neighbouring files at the output's level.
func (m *runMerge) place(ctx context.Context, files []*paimon.Entry) error {
	if len(files) == 0 {
		return nil
	}
	if len(files) == 1 {
		if isDone, err := m.upgrade(ctx, files[0]); isDone || err != nil {
			return err
		}
	}
	outputs, err := m.replace(ctx, files, func(sink vector.Sink) error {
		output := m.output
		output.Sink = sink
		return m.reader.Merge(ctx, files, m.probed, output)
	})
	for _, e := range outputs {
		e.File.Level = m.level
	}
	return err
}

// upgrade moves a file to the output's level without rewriting it, if it can.
func (m *runMerge) upgrade(ctx context.Context, e *paimon.Entry) (isDone bool, err error) {
	if mayRetract(e) && !m.output.KeepRetractions || m.full && m.vectors.has(e) {
		return false, nil
	}
	if isLevel0(e) && len(m.probed) > 0 {
		if isDone, err = m.supersede(ctx, e); !isDone || err != nil {
			return false, err
		}
	}
	if e.File.Level != m.level {
		moved := *e
		moved.File.Level = m.level
		m.deleted, m.added = append(m.deleted, e), append(m.added, &moved)
	}
	return true, nil
}

// supersede marks the probed rows that a file's rows replace. It reports false,
// and marks none, unless all the file's rows are sure to stay as they are.
func (m *runMerge) supersede(ctx context.Context, e *paimon.Entry) (bool, error) {
	sections, err := m.reader.Sections(ctx, append(slices.Clone(m.probed), e))
	if err != nil {
		return false, err
	}
	met := sections[slices.IndexFunc(sections, func(files []*paimon.Entry) bool { return slices.Contains(files, e) })]
	if met = without(met, []*paimon.Entry{e}); len(met) == 0 {
		return true, nil
	}
	names, _ := m.table.Options.SequenceFields()
	isNewer := func(old *paimon.Entry) bool { return old.File.MaxSequence >= e.File.MinSequence }
	if m.table.Options.MergeEngine() != paimon.Deduplicate || len(names) > 0 || slices.ContainsFunc(met, isNewer) {
		return false, nil
	}
	keysOnly := mergeread.Output{Supersede: m.output.Supersede, Sink: func(*vector.Batch) error { return nil }}
	return true, m.reader.Merge(ctx, []*paimon.Entry{e}, met, keysOnly)
}
