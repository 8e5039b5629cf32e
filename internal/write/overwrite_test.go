package write

import (
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

func (f *fixture) overwrite(w *Writer, static map[string]types.Value, dynamic bool, rows ...row) error {
	insert := must(w.Begin(f.t.Context(), f.table))
	defer insert.Abort()
	insert.Overwrite(static, dynamic)
	if err := insert.Write(f.t.Context(), f.batch(rows...)); err != nil {
		return err
	}
	_, err := insert.Commit(f.t.Context())
	return err
}

func TestOverwriteScopes(t *testing.T) {
	t.Parallel()
	a, b, newA := row{"a", int64(1), "x"}, row{"b", int64(2), "x"}, row{"a", int64(3), "new"}
	inA := map[string]types.Value{"part": "a"}
	for name, test := range map[string]struct {
		static     map[string]types.Value
		dynamic    bool
		rows, want []row
		refused    bool
	}{
		"whole":              {nil, false, []row{newA}, []row{newA}, false},
		"static":             {inA, false, []row{newA}, []row{newA, b}, false},
		"dynamic":            {nil, true, []row{newA}, []row{newA, b}, false},
		"dynamic, no rows":   {nil, true, nil, []row{a, b}, false},
		"truncate":           {nil, false, nil, nil, false},
		"truncate partition": {inA, false, nil, []row{b}, false},
		"NULL partition":     {map[string]types.Value{"part": nil}, false, nil, []row{a, b}, false},
		"row outside":        {inA, false, []row{newA, b}, []row{a, b}, true},
		"no such column":     {map[string]types.Value{"id": int64(1)}, false, nil, []row{a, b}, true},
	} {
		for kind, def := range definitions {
			f, w := newFixture(t, def), roomy()
			f.insert(w, a, b)
			if err := f.overwrite(w, test.static, test.dynamic, test.rows...); (fault.KindOf(err) == fault.Invalid) != test.refused {
				t.Fatalf("%s, %s: %v", name, kind, err)
			}
			f.expect(test.want...)
			s := f.snapshot()
			if s.ID > 1 && s.CommitKind != paimon.CommitOverwrite || s.TotalRecordCount != storedRows(f.entries()) {
				t.Errorf("%s, %s: snapshot %+v", name, kind, s)
			}
		}
	}
}

func TestOverwriteDeletesWhatItRaces(t *testing.T) {
	for _, def := range definitions {
		f, kept, mine := newFixture(t, def), row{"b", int64(1), "rival"}, row{"a", int64(1), "mine"}
		f.beforePublish(1, func() { f.insert(roomy(), row{"a", int64(1), "rival"}, row{"a", int64(2), "rival"}, kept) })
		must(0, f.overwrite(roomy(), nil, true, mine))
		f.expect(mine, kept)
	}
}

func TestOverwriteTakesNewBucketCount(t *testing.T) {
	f, w := newFixture(t, keyed), roomy()
	f.insert(w, row{"a", int64(1), "x"}, row{"a", int64(2), "x"}, row{"a", int64(3), "x"})
	f.alter(`"bucket": "2"`, `"bucket": "5"`)
	f.reload()
	must(0, f.overwrite(w, nil, true, row{"a", int64(1), "y"}))
	f.insert(w, row{"a", int64(1), "z"}, row{"a", int64(2), "z"})
	f.expect(row{"a", int64(1), "z"}, row{"a", int64(2), "z"})
}

func TestOverwriteRemovesIndexesInScope(t *testing.T) {
	f, w := newFixture(t, appended), roomy()
	f.insert(w, row{"a", int64(1), "x"}, row{"b", int64(1), "x"})
	must(0, f.commit(w, change{kind: paimon.CommitAppend, addedIndexes: []*paimon.IndexEntry{
		indexOf(f.entries()[0], "btree", "of-a"), indexOf(f.entries()[1], "btree", "of-b"),
	}}))
	must(0, f.overwrite(w, map[string]types.Value{"part": "a"}, false))
	if got := f.indexNames(); got != "[of-b]" {
		t.Errorf("got %s", got)
	}
}
