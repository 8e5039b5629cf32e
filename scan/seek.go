package scan

import (
	"errors"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/mergeread"
)

// mostSoughtKeys is where searching for each key costs about as much as reading all.
const mostSoughtKeys = 512

// soughtKeys lists, for some leading key columns, the only values that can match.
type soughtKeys []*predicate.Predicate

func seekKeys(p *predicate.Predicate, keyFields []types.Field) (sought soughtKeys) {
	count := 1
	for _, field := range keyFields {
		values, ok := p.Choices(field.ID)
		// Writers disagree on the order of NaN and of -0.0.
		if count *= len(values); !ok || count > mostSoughtKeys || field.Type.IsFloating() || field.Type.IsNested() {
			break
		}
		sought = append(sought, predicate.Leaf(predicate.In, field, slices.Clone(values)...))
	}
	return sought
}

// isOneKey reports whether no more than one key can match.
func (s soughtKeys) isOneKey(keyFields []types.Field) bool {
	return len(s) == len(keyFields) && !slices.ContainsFunc(s, func(p *predicate.Predicate) bool { return len(p.Values) != 1 })
}

func (s soughtKeys) equal(other soughtKeys) bool {
	return slices.EqualFunc(s, other, func(a, b *predicate.Predicate) bool {
		return slices.EqualFunc(a.Values, b.Values, func(x, y types.Value) bool { return types.Compare(x, y) == 0 })
	})
}

// foundKeys is the result of a search: the rows in each row group.
type foundKeys struct {
	sought soughtKeys
	groups []datafile.Ranges
	rows   int64
}

// selectIn is Reader.Select, narrowed by a search if p lists keys.
func (f *file) selectIn(r datafile.Reader, p *predicate.Predicate) ([]datafile.Ranges, error) {
	const fewRows = 64 // which are read sooner than pruned
	searcher, canSearch := r.(datafile.Searcher)
	sought := seekKeys(p, f.keyFields)
	if !canSearch || sought == nil || f.isLog || f.table.Options.IsClustered() {
		return r.Select(p)
	}
	found := f.found.Load() // a merge asks more than once
	if found == nil || !found.sought.equal(sought) {
		var err error
		if found, err = search(searcher, sought); errors.Is(err, datafile.ErrNoColumn) {
			return r.Select(p)
		} else if err != nil {
			return nil, err
		}
		f.found.Store(found)
	}
	if found.rows <= fewRows {
		return slices.Clone(found.groups), nil
	}
	groups, err := r.Select(p)
	narrow(groups, slices.Concat(found.groups...))
	return groups, err
}

// search narrows by one key column after another: where one is constant, the next ascends.
func search(r datafile.Searcher, sought soughtKeys) (*foundKeys, error) {
	groups, err := r.Select(predicate.AllOf(sought...))
	stretches := []datafile.Range(slices.Concat(groups...))
	for i := 0; i < len(sought) && len(stretches) > 0 && err == nil; i++ {
		stretches, err = r.Search(sought[i].Field, stretches, sought[i].Values)
	}
	var rows datafile.Ranges
	for _, stretch := range stretches {
		rows = rows.Add(stretch)
	}
	narrow(groups, rows)
	return &foundKeys{sought, groups, rows.Rows()}, err
}

// settleKey looks for one key in a section's files, the newest first. If a single
// file decides the key's row, it returns that one's position; if none has the key, -1.
func (r *reading) settleKey(s split, segments []*segment, key *predicate.Predicate) (winner int, isSettled bool, err error) {
	winner, files := -1, s.section.Files
	for _, i := range mergeread.NewestFirst(files) {
		if winner >= 0 && r.source.rules.Supersedes(&files[winner], &files[i]) {
			continue
		}
		rows, err := countRows(segments[i:i+1], key)
		switch {
		case err != nil:
			return 0, false, err
		case rows == 0:
		case rows > 1 || winner >= 0 || !segments[i].holdsFoundKey():
			return 0, false, nil
		default:
			winner = i
		}
	}
	return winner, true, nil
}

// holdsFoundKey reports whether a row that was selected by its whole key is certain
// to have that key, and to be neither a retraction nor deleted.
func (s *segment) holdsFoundKey() bool {
	f := s.files[0]
	found := f.found.Load()
	return found != nil && len(found.sought) == len(f.keyFields) && f.hasOnlyAdds() && s.deletion == nil
}

// isTiny reports whether the plan looks up so few keys that starting a second worker
// would take longer than finding them.
func (p *Plan) isTiny() bool {
	const most = 8
	keys := p.source.keyFields()
	if len(keys) == 0 || len(p.splits) > most || p.companion != nil {
		return false
	}
	sought := seekKeys(p.request.Predicate, keys)
	return len(sought) == len(keys) && !slices.ContainsFunc(sought, func(key *predicate.Predicate) bool { return len(key.Values) > most })
}
