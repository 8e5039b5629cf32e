package write

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// The kinds of rows. UpdateBefore and Deleted are retractions.
const (
	Inserted byte = iota
	UpdateBefore
	UpdateAfter
	Deleted
)

var kindNames = []string{"+I", "-U", "+U", "-D"}

// ParseKind returns the kind that a name such as +I stands for, in either case.
func ParseKind(name []byte) (kind byte, ok bool) {
	for kind, known := range kindNames {
		if len(name) == 2 && name[0] == known[0] && name[1]&^('a'-'A') == known[1] {
			return byte(kind), true
		}
	}
	return 0, false
}

func isRetraction(kind byte) bool { return kind&1 == 1 }

func countRetractions(kinds []byte) int64 {
	return int64(bytes.Count(kinds, []byte{UpdateBefore}) + bytes.Count(kinds, []byte{Deleted}))
}

// withKinds gives a key table's rows their kinds as a last column, and leaves out
// those that the table ignores.
func (in *intake) withKinds(rows *vector.Batch, given []byte, firstRow int64) (*vector.Batch, error) {
	if !in.keyed() {
		if row := slices.IndexFunc(given, isRetraction); row >= 0 {
			return nil, fault.Invalidf("row %d: a table without a primary key takes no %s row",
				firstRow+int64(row), kindNames[given[row]])
		}
		return rows, nil
	}
	in.kinds.Reset()
	kinds := vector.Extend[byte](in.kinds, rows.Len)
	rows.Columns = append(rows.Columns, in.kinds)
	if given != nil {
		copy(kinds, given)
	} else if err := in.readKinds(kinds, rows, firstRow); err != nil {
		return nil, err
	}
	if countRetractions(kinds) == 0 {
		return rows, nil
	}
	return in.screenRetractions(rows, kinds, firstRow)
}

// readKinds sets kinds from the column that 'rowkind.field' names.
func (in *intake) readKinds(kinds []byte, rows *vector.Batch, firstRow int64) error {
	clear(kinds)
	for _, v := range in.rowKind.of(rows).Columns {
		for row := range kinds {
			kind, ok := ParseKind(v.Bytes(row))
			if !ok || v.IsNull(row) {
				return fault.Invalidf("row %d: column %q is the 'rowkind.field', so it must be +I, -U, +U or -D",
					firstRow+int64(row), in.rowKind.fields[0].Name)
			}
			kinds[row] = kind
		}
	}
	return nil
}

func (in *intake) screenRetractions(rows *vector.Batch, kinds []byte, firstRow int64) (*vector.Batch, error) {
	ignoresAll, ignoresBefore := in.table.Options.IgnoreDelete(), in.table.Options.IgnoreUpdateBefore()
	var kept, retractions []int32
	for row, kind := range kinds {
		if isRetraction(kind) {
			if ignoresAll || ignoresBefore && kind == UpdateBefore {
				continue
			}
			retractions = append(retractions, int32(row))
		}
		kept = append(kept, int32(row))
	}
	if err := in.tryRetractions(rows, retractions); err != nil {
		for i, row := range retractions {
			if err := in.tryRetractions(rows, retractions[i:i+1]); err != nil {
				return nil, fmt.Errorf("row %d is a %s row: %w", firstRow+int64(row), kindNames[kinds[row]], err)
			}
		}
		return nil, err
	}
	if len(kept) == rows.Len {
		return rows, nil
	}
	if in.kept == nil {
		in.kept = vector.NewBatch(in.buffered)
	}
	in.kept.Take(rows, kept)
	return in.kept, nil
}

// tryRetractions merges each retraction with an insertion of the same values. One
// that fails here would fail every read and compaction of its key.
func (in *intake) tryRetractions(rows *vector.Batch, retractions []int32) (err error) {
	switch {
	case len(retractions) > 0 && !in.rules.TakesRetractions():
		return fault.Invalidf("the merge engine %s cannot apply it without an option such as 'ignore-delete'",
			in.table.Options.MergeEngine())
	case len(retractions) == 0 || !in.rules.Folds():
		return nil
	case in.combiner == nil:
		if in.combiner, err = in.rules.NewCombiner(); err != nil {
			return err
		}
	}
	var twice, order, ends []int32
	for _, row := range retractions {
		order = append(order, int32(len(twice)), int32(len(twice)+1))
		twice, ends = append(twice, row, row), append(ends, int32(len(order)))
	}
	pairs := vector.NewBatch(in.buffered)
	pairs.AppendRows(rows, twice)
	for kinds := range slices.Chunk(kindsOf(pairs), 2) {
		kinds[0] = Inserted
	}
	_, err = in.combine(in.combiner, pairs, order, ends)
	return err
}
