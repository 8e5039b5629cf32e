package flightsql

import (
	"slices"

	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// cutFollowed turns a batch of paimon_follow into the messages that a client would make of it: a
// snapshot's id is its rows' number, and they share a commit, which may come at its COMMIT row.
func cutFollowed(fields []types.Field, b *vector.Batch, commitsEach bool) (parts []message, err error) {
	names := types.Names(fields)
	kindAt, idAt := slices.Index(names, engine.RowKindColumn), slices.Index(names, engine.SnapshotIDColumn)
	if kindAt < 0 || idAt < 0 || !fields[kindAt].Type.IsText() || fields[idAt].Type.Kind != types.BigInt ||
		slices.Contains(b.Columns[idAt].Valid, false) {
		return nil, fault.Invalidf("a followed stream needs the columns %s and %s, as paimon_follow gives them",
			engine.RowKindColumn, engine.SnapshotIDColumn)
	}
	kinds, ids := b.Columns[kindAt], vector.Values[int64](b.Columns[idAt])
	isCommit := func(row int) bool { return !kinds.IsNull(row) && string(kinds.Bytes(row)) == engine.CommitKind }
	for from, to := 0, 1; from < b.Len; from, to = to, to+1 {
		part := message{mark: mark{Number: new(ids[from])}}
		if isCommit(from) {
			part.Commit = commitsEach
		} else {
			for to < b.Len && ids[to] == ids[from] && !isCommit(to) {
				to++
			}
			part.rows, part.More = b.Slice(from, to), true
		}
		parts = append(parts, part)
	}
	return parts, nil
}
