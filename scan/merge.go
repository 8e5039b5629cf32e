package scan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/mergeread"
)

// addSections plans a bucket of a primary-key table.
func (p *Plan) addSections(b *bucket, prune *pruner) error {
	entries := slices.DeleteFunc(b.entries, func(e *entry) bool { return !prune.keepsKeys(b.partition, e) })
	files := make([]mergeread.File, len(entries))
	for i, e := range entries {
		first, err1 := paimon.DecodeRow(e.File.MinKey, e.keyFields)
		last, err2 := paimon.DecodeRow(e.File.MaxKey, e.keyFields)
		if err := cmp.Or(err1, err2); err != nil {
			return fmt.Errorf("key range of file %s: %w", e.File.Name, err)
		}
		files[i] = mergeread.File{
			ID: i, Name: e.File.Name, Rows: e.File.Rows, MinKey: first, MaxKey: last,
			MinSequence: e.File.MinSequence, MaxSequence: e.File.MaxSequence,
		}
	}
	for _, section := range mergeread.Sections(p.source.rules.KeyFields, files) {
		s, rows, matches := &split{partition: b.partition, section: section}, int64(0), false
		for _, f := range section.Files {
			e := entries[f.ID]
			e.onlyMerged = !prune.keepsRows(b.partition, e)
			s.entries, rows, matches = append(s.entries, e), rows+e.File.Rows, matches || !e.onlyMerged
		}
		if retracts := s.entries[0].File.DeleteRows; len(s.entries) == 1 && retracts != nil && *retracts == 0 {
			s.section = nil
		}
		if matches {
			p.add(s, rows)
		}
	}
	return nil
}

// merge returns the tasks that find a section's live rows, and then read them.
func (r *reading) merge(s *split, segments []*segment) ([]task, error) {
	rules, shared, key := r.source.rules, r.source.table.Cache, maskKey(r.source.rules, segments)
	if live, ok := cache.Get[[]mergeread.Live](shared, key); ok {
		return r.readLive(segments, live), nil
	}
	onKeys := r.request.Predicate.Only(rules.KeyFields)
	rows, err := countRows(segments, onKeys)
	if err != nil {
		return nil, err
	}
	// Only the masks of all keys are cached, so make those unless that is far more work.
	if all, _ := countRows(segments, nil); shared != nil && rows*2 > all && !pinsKeys(onKeys, rules.KeyFields[0]) {
		onKeys, rows = nil, all
	}
	var keys mergeread.KeyRange
	keys.Min, keys.Max = onKeys.Bounds(rules.KeyFields[0].ID)
	cuts, err := cutKeys(segments, rules.KeyFields[0], onKeys, (rows+r.share/2)/r.share)
	if err != nil {
		return nil, err
	}
	ranges := keys.Split(cuts)
	open := func(file int, fields []types.Field, p *predicate.Predicate) (mergeread.Reader, error) {
		return segments[file].open(fields, p)
	}
	parts, tasks := make([][]mergeread.Live, len(ranges)), make([]task, len(ranges))
	var done atomic.Int32
	for i, keys := range ranges {
		tasks[i] = func(ctx context.Context, _ *worker) (_ []task, err error) {
			parts[i], err = mergeread.Deduplicate(ctx, rules, s.section, open, keys, onKeys)
			if err != nil || int(done.Add(1)) < len(parts) {
				return nil, err
			}
			live, size := joinParts(parts)
			if onKeys == nil {
				shared.Put(key, live, size)
			}
			return r.readLive(segments, live), nil
		}
	}
	return tasks, nil
}

// pinsKeys reports whether p is a lookup of listed keys, whose merge stops early.
func pinsKeys(p *predicate.Predicate, leading types.Field) bool {
	values, ok := p.Choices(leading.ID)
	return ok && len(values) == 1
}

// maskKey names all that a section's masks depend on.
func maskKey(rules mergeread.Rules, segments []*segment) cache.Key {
	digest := sha256.New()
	fmt.Fprintln(digest, rules.IgnoreRetracts)
	for _, s := range segments {
		fmt.Fprintln(digest, s.files[0].cacheName())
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
	largest := slices.MaxFunc(segments, func(a, b *segment) int { return cmp.Compare(a.files[0].File.Rows, b.files[0].File.Rows) })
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

func (r *reading) readLive(segments []*segment, live []mergeread.Live) (tasks []task) {
	for i, s := range segments {
		if !s.files[0].onlyMerged && len(live[i].Rows) > 0 {
			tasks = append(tasks, func(context.Context, *worker) ([]task, error) { return r.morsels(s, &live[i]) })
		}
	}
	return tasks
}
