package scan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/mergeread"
)

// merge returns the tasks that find a section's live rows and read them.
func (r *reading) merge(s split, segments []*segment) ([]task, error) {
	rules, shared, leading := r.source.rules, r.source.table.Cache, r.source.rules.KeyFields[0]
	job := mergeread.Job{Rules: rules, Section: s.section, Predicate: r.request.Predicate.Only(rules.KeyFields)}
	if !s.folds && s.window == nil && seekKeys(job.Predicate, rules.KeyFields).isOneKey(rules.KeyFields) {
		switch winner, isSettled, err := r.settleKey(s, segments, job.Predicate); {
		case err != nil || isSettled && winner < 0:
			return nil, err
		case isSettled:
			return r.morsels(segments[winner], nil)
		}
	}
	job.Open = func(file int, fields []types.Field, p *predicate.Predicate) (mergeread.Reader, error) {
		reader, err := segments[file].open(fields, p)
		if err != nil {
			return nil, err // not a Reader that holds nil
		}
		return reader, nil
	}
	key := maskKey(rules, segments, s.window)
	if live, ok := cache.Get[[]mergeread.Live](shared, key); ok && !s.folds {
		return r.readLive(s, segments, live), nil
	}
	rows, err := countRows(segments, job.Predicate)
	if err != nil {
		return nil, err
	}
	// Only the masks of all keys are cached, so make those unless that is far more work.
	if all, _ := countRows(segments, nil); shared != nil && !s.folds && rows*2 > all && !pinsKeys(job.Predicate, leading) {
		job.Predicate, rows = nil, all
	}
	shares := (rows + r.share/2) / r.share
	if r.source.table.Options.IsClustered() {
		job.Predicate, shares = nil, 1 // its keys are in no order, so there are no ranges of them
	}
	job.Keys.Min, job.Keys.Max = job.Predicate.Bounds(leading.ID)
	toCut := job.Predicate
	if s.window != nil {
		var hasKeys bool
		if job.Keys, hasKeys, err = s.windowKeys(job.Keys, segments, leading); !hasKeys {
			return nil, err
		}
		toCut = predicate.AllOf(toCut, job.Keys.Predicate(leading))
		shares = min(shares, (s.window.To-s.window.From+r.share/2)/r.share)
	}
	cuts, err := cutKeys(segments, leading, toCut, shares)
	if err != nil {
		return nil, err
	}
	ranges := job.Keys.Split(cuts)
	parts, tasks := make([][]mergeread.Live, len(ranges)), make([]task, len(ranges))
	var done atomic.Int32
	for i, keys := range ranges {
		job := job
		job.Keys = keys
		tasks[i] = func(ctx context.Context, w *worker) (_ []task, err error) {
			if s.folds {
				return nil, r.source.explain(r.fold(ctx, job, segments[0], w.take))
			}
			if parts[i], err = mergeread.Choose(ctx, job); err != nil || int(done.Add(1)) < len(parts) {
				return nil, r.source.explain(err)
			}
			live, size := joinParts(parts)
			if job.Predicate == nil {
				shared.Put(key, live, size)
			}
			return r.readLive(s, segments, live), nil
		}
	}
	return tasks, nil
}

// explain names the table in an error of the merge's own.
func (s *Source) explain(err error) error {
	if own, ok := errors.AsType[mergeread.Error](err); ok {
		return fmt.Errorf("table %s: %w", s.table, own)
	}
	return err
}

// pinsKeys reports whether p is a lookup of listed keys, whose merge stops early.
func pinsKeys(p *predicate.Predicate, leading types.Field) bool {
	values, ok := p.Choices(leading.ID)
	return ok && len(values) == 1
}

// maskKey names all that a section's masks depend on.
func maskKey(rules *mergeread.Rules, segments []*segment, window *datafile.Range) cache.Key {
	digest := sha256.New()
	fmt.Fprintln(digest, rules.Identity(), window)
	for _, s := range segments {
		fmt.Fprintln(digest, s.files[0].cacheName())
		if s.deletion != nil {
			fmt.Fprintln(digest, s.deletion.Index.Name, s.deletion.Offset)
		}
	}
	return cache.Key{Kind: "live rows", File: string(digest.Sum(nil))}
}

func countRows(segments []*segment, p *predicate.Predicate) (rows int64, err error) {
	for _, s := range segments {
		if p == nil {
			rows += s.files[0].File.Rows
			continue
		}
		groups, err := s.selectRows(p)
		if err != nil {
			return 0, err
		}
		for _, group := range groups {
			rows += group.Rows()
		}
	}
	return rows, nil
}

// cutKeys returns values of the first key column that divide the section's largest
// file into parts of equal size.
func cutKeys(segments []*segment, leading types.Field, p *predicate.Predicate, parts int64) ([]types.Value, error) {
	if parts < 2 {
		return nil, nil
	}
	largest := largestOf(segments)
	groups, err := largest.selectRows(p)
	if err != nil {
		return nil, err
	}
	column, err := largest.column(leading)
	if err != nil {
		return nil, err
	}
	defer column.Close()
	var cuts []types.Value
	for rest := slices.Concat(groups...); parts > 1 && rest.Rows() >= parts; parts-- {
		_, rest = rest.Cut(rest.Rows() / parts)
		one, err := column.Read(rest[0].From, 1, nil)
		if err != nil {
			return nil, err
		}
		cuts = append(cuts, one.Value(0))
	}
	return cuts, nil
}

func largestOf(segments []*segment) *segment {
	return slices.MaxFunc(segments, func(a, b *segment) int { return cmp.Compare(a.files[0].File.Rows, b.files[0].File.Rows) })
}

// joinParts joins the results of ascending key ranges, and returns their size.
func joinParts(parts [][]mergeread.Live) (live []mergeread.Live, size int64) {
	live = parts[0]
	for f := range live {
		for _, part := range parts[1:] {
			live[f].Include(&part[f])
		}
		size += 128 + live[f].Dropped.Size()
	}
	return live, size
}

func (r *reading) readLive(section split, segments []*segment, live []mergeread.Live) (tasks []task) {
	for i, s := range segments {
		if section.mayMatch[i] && len(live[i].Rows) > 0 {
			tasks = append(tasks, func(context.Context, *worker) ([]task, error) { return r.morsels(s, &live[i]) })
		}
	}
	return tasks
}
