package paimon

import (
	"math"
	"strings"

	"github.com/flightd/flightd/internal/types"
)

// The merge engines.
const (
	Deduplicate   = "deduplicate"
	FirstRow      = "first-row"
	PartialUpdate = "partial-update"
	Aggregation   = "aggregation"
)

// RowIDField is the hidden column of a table with row tracking. Such a table also
// has SequenceField.
var RowIDField = types.Field{ID: math.MaxInt32 - 5, Name: "_ROW_ID", Type: types.BigIntType.WithNotNull(true)}

// MergeEngine says how the versions of a key combine.
func (o Options) MergeEngine() string { return o.value("merge-engine") }

// Folds reports whether the engine makes a key's row from all its versions.
func (o Options) Folds() bool {
	return o.MergeEngine() == PartialUpdate || o.MergeEngine() == Aggregation
}

// SequenceFields names the columns that order a key's versions before sequence
// numbers do.
func (o Options) SequenceFields() (names []string, descending bool) {
	return splitList(o.value("sequence.field")), o.value("sequence.field.sort-order") == "descending"
}

// SnapshotOrdering reports whether rows that no compaction wrote take the id of
// their snapshot as their sequence number.
func (o Options) SnapshotOrdering() bool { return o.isTrue("sequence.snapshot-ordering") }

// RemovesOnDelete reports whether a -D record removes a row that is being folded.
func (o Options) RemovesOnDelete() bool {
	return o.MergeEngine() == Aggregation && o.isTrue("aggregation.remove-record-on-delete") ||
		o.MergeEngine() == PartialUpdate && o.isTrue("partial-update.remove-record-on-delete")
}

// SequenceGroup is columns of a partial-update table that change together.
type SequenceGroup struct {
	Order, Columns []string
}

// SequenceGroups returns the groups, and the ordering columns of those in which a
// -D record removes the row.
func (o Options) SequenceGroups() (groups []SequenceGroup, removing []string) {
	for _, key := range o.keys() {
		order, isField := strings.CutPrefix(key, "fields.")
		if order, isGroup := strings.CutSuffix(order, ".sequence-group"); isField && isGroup {
			groups = append(groups, SequenceGroup{splitList(order), splitList(o[key])})
		}
	}
	return groups, splitList(o.value("partial-update.remove-record-on-sequence-group"))
}

// AggregateFunction names a column's function, or is empty.
func (o Options) AggregateFunction(column string) string {
	if name, ok := o["fields."+column+".aggregate-function"]; ok {
		return name
	}
	return o.value("fields.default-aggregate-function")
}

// DeletionVectors reports whether rows are deleted by marking them in an index.
func (o Options) DeletionVectors() bool { return o.isTrue("deletion-vectors.enabled") }

// HasUniqueLevels reports whether compaction leaves each key of a key table at most
// one live row above level 0.
func (o Options) HasUniqueLevels() bool { return o.DeletionVectors() || o.MergeEngine() == FirstRow }

// HidesLevel0 reports whether a key table's rows are visible only once compacted.
func (o Options) HidesLevel0() bool {
	if o.DeletionVectors() {
		return !o.isTrue("deletion-vectors.merge-on-read")
	}
	return o.MergeEngine() == FirstRow
}

// MergesPostponed reports whether reads must see rows that have no bucket yet.
func (o Options) MergesPostponed() bool { return o.isTrue("postpone.merge-on-read") }

// IsClustered reports whether a key table's files are sorted by other columns.
func (o Options) IsClustered() bool { return o.isTrue("pk-clustering-override") }

// RowKindField names the column that holds each new row's kind, or is empty.
func (o Options) RowKindField() string { return o.value("rowkind.field") }

// IgnoreUpdateBefore reports whether writers leave out -U records.
func (o Options) IgnoreUpdateBefore() bool { return o.isTrue("ignore-update-before") }
