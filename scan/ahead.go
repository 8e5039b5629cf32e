package scan

import (
	"context"
	"slices"
	"sync"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/mergeread"
)

// filesAhead is how many files are opened before a worker comes to them.
const filesAhead = 64

// scout goes before the workers of a plan whose files are remote. It reads the footers, indexes
// and deletion vectors of many files at once, and then says which bytes will be wanted, in the
// order of the splits. It reports no error: the worker meets the same one.
type scout struct {
	*reading
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	slots   chan struct{} // one for each file that is being looked into

	mu      sync.Mutex
	visits  map[int]*visit // by split, until it has been read
	next    int            // the first split without a visit
	waiting int            // files in the visits that no worker has come to
	last    chan struct{}  // the newest visit's done
}

// visit holds a split's files open, and so keeps what was fetched of them.
type visit struct {
	segments []*segment
	done     chan struct{} // closed when its bytes have been asked for
}

func newScout(ctx context.Context, r *reading) *scout {
	s := &scout{reading: r, visits: map[int]*visit{}, slots: make(chan struct{}, filesAhead), last: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancel(ctx)
	close(s.last)
	return s
}

// stop abandons the splits that have not been read.
func (s *scout) stop() {
	s.cancel()
	s.running.Wait()
	for i := range s.visits {
		s.leave(i)
	}
}

// splitTask reads a split once it has been scouted.
func (s *scout) splitTask(i int) task {
	read := task(func(context.Context, *worker) ([]task, error) {
		v := s.arrive(i)
		<-v.done
		return s.readSplit(s.splits[i], v.segments)
	})
	return read.finally(func() { s.leave(i) })
}

func (s *scout) arrive(i int) *visit {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting -= len(s.splits[i].entries)
	for ; s.next <= i || s.next < len(s.splits) && s.waiting < filesAhead; s.next++ {
		split, before := s.splits[s.next], s.last
		v := &visit{segments: s.segments(s.ctx, split, s.pool), done: make(chan struct{})}
		v.eachFile((*file).use)
		s.visits[s.next], s.last, s.waiting = v, v.done, s.waiting+len(split.entries)
		s.running.Go(func() {
			defer close(v.done)
			wishes := s.survey(split, v.segments)
			<-before
			for _, w := range wishes {
				w.file.want(w.spans)
			}
		})
	}
	return s.visits[i]
}

func (s *scout) leave(i int) {
	s.mu.Lock()
	v := s.visits[i]
	delete(s.visits, i)
	s.mu.Unlock()
	v.eachFile((*file).release)
}

func (v *visit) eachFile(do func(*file)) {
	for _, segment := range v.segments {
		for _, f := range segment.files {
			do(f)
		}
	}
}

// survey returns what reading a split will want: first for its merge, then for its rows.
func (s *scout) survey(split split, segments []*segment) []wish {
	if split.compared != nil || split.merged != nil && split.window != nil {
		return nil // which rows it stands for is known only to the merge
	}
	forMerge, forRows := make([][]wish, len(segments)), make([][]wish, len(segments))
	mergeFields, keys, isOneKey := s.mergeNeeds(split, segments)
	var looking sync.WaitGroup
	for i, segment := range segments {
		s.slots <- struct{}{}
		looking.Go(func() {
			defer func() { <-s.slots }()
			defer fault.Recover(new(error))
			switch {
			case split.merged == nil:
				segment.window = split.window
				forRows[i] = segment.survey(s.request.Columns, s.request.Predicate)
			case isOneKey: // finding the key tells which one file has its row
				segment.survey(nil, keys)
			default:
				if mergeFields != nil {
					forMerge[i] = segment.survey(mergeFields, keys)
				}
				if !split.folds && split.mayMatch[i] {
					forRows[i] = segment.survey(s.request.Columns, s.request.Predicate)
				}
			}
		})
	}
	looking.Wait()
	return slices.Concat(slices.Concat(forMerge, forRows)...)
}

// mergeNeeds returns the columns that a split's merge reads, if it needs one, and its test of keys.
func (s *scout) mergeNeeds(split split, segments []*segment) (fields []types.Field, keys *predicate.Predicate, isOneKey bool) {
	if split.merged == nil {
		return nil, nil, false
	}
	rules := s.source.rules
	keys = s.request.Predicate.Only(rules.KeyFields)
	if split.folds {
		return slices.Concat(rules.MergeFields(split.section), s.request.Columns), keys, false
	}
	if _, isMerged := cache.Get[[]mergeread.Live](s.source.table.Cache, maskKey(rules, segments, nil)); !isMerged {
		fields = rules.MergeFields(split.section)
	}
	return fields, keys, seekKeys(keys, rules.KeyFields).isOneKey(rules.KeyFields)
}

// wish is bytes of a file that are going to be read.
type wish struct {
	file  *file
	spans []datafile.Span
}

// survey loads what is needed to read the rows that may match p, and finds their bytes.
func (s *segment) survey(fields []types.Field, p *predicate.Predicate) []wish {
	var loading sync.WaitGroup
	defer loading.Wait()
	if s.deletion != nil {
		loading.Go(func() {
			defer fault.Recover(new(error))
			_, _ = s.deleted()
		})
	}
	groups, err := s.selectRows(p)
	if err != nil {
		return nil
	}
	if s.window != nil {
		narrow(groups, datafile.Ranges{*s.window})
	}
	return s.wishes(fields, slices.Concat(groups...))
}

// wishes finds the bytes of some rows in the segment's remote data files.
func (s *segment) wishes(fields []types.Field, rows datafile.Ranges) (wishes []wish) {
	fields = slices.DeleteFunc(slices.Clone(fields), func(f types.Field) bool { return indexOfID(s.source.partitionFields, f.ID) >= 0 })
	for _, f := range s.files {
		if f.isDedicated() || len(rows) == 0 {
			break
		}
		var stored []types.Field
		fields = slices.DeleteFunc(fields, func(field types.Field) bool {
			own, ok := f.field(field.ID)
			if ok {
				own.Type = onlyFields(own.Type, field.Type)
				stored = append(stored, own)
			}
			return ok
		})
		wishes = append(wishes, wish{f, f.spans(stored, rows)})
	}
	return wishes
}

// expect says that some rows are about to be read. It costs nothing if the files are local.
func (s *segment) expect(fields []types.Field, groups ...datafile.Ranges) {
	if s.files[0].pool != nil {
		for _, w := range s.wishes(fields, slices.Concat(groups...)) {
			w.file.want(w.spans)
		}
	}
}

func (f *file) spans(stored []types.Field, rows datafile.Ranges) (spans []datafile.Span) {
	if len(stored) == 0 {
		return nil
	}
	f.use()
	defer f.release()
	r, err := f.reader()
	if locator, ok := r.(datafile.Locator); ok && err == nil {
		for _, field := range stored {
			spans = append(spans, locator.Spans(field, rows)...)
		}
	}
	return spans
}
