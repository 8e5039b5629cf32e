package paimon

import (
	"maps"
	"slices"
)

// DynamicOverwriteOption says whether INSERT OVERWRITE spares the partitions that get no rows.
const DynamicOverwriteOption = "dynamic-partition-overwrite"

// DynamicOverwrite is the value of DynamicOverwriteOption.
func (o Options) DynamicOverwrite() bool { return o.isTrue(DynamicOverwriteOption) }

// DeletesByRecords reports whether streaming readers must see every deleted row, so
// that a DELETE may not drop whole partitions.
func (o Options) DeletesByRecords() bool { return o.isTrue("delete.force-produce-changelog") }

// ChangelogOption returns the option, with its value, under which a key table's changes
// must all be records, or nothing.
func (o Options) ChangelogOption() string {
	switch producer := o.value("changelog-producer"); {
	case producer != "none":
		return "'changelog-producer' = '" + producer + "'"
	case o.DeletesByRecords():
		return "'delete.force-produce-changelog' = 'true'"
	}
	return ""
}

// KeepsLastRecord reports whether the newest record of a key is its row, whatever it holds.
func (o Options) KeepsLastRecord() bool {
	order, _ := o.SequenceFields()
	return o.MergeEngine() == Deduplicate && order == nil && !o.IgnoreDelete()
}

// WhyFixed says what a column is that an UPDATE cannot change, or nothing.
func (t *Table) WhyFixed(column string) string {
	switch s := t.Schema; {
	case slices.Contains(s.PrimaryKeys, column):
		return "part of the primary key"
	case !slices.Contains(s.PartitionKeys, column):
	case t.Options.DataEvolution():
		return "a partition column under 'data-evolution.enabled'"
	case len(s.PrimaryKeys) > 0 && !t.Options.KeepsLastRecord():
		return "a partition column of a table that merges versions of a key"
	}
	return ""
}

// WithoutRolling returns options under which a writer never starts a second file.
func (o Options) WithoutRolling() Options {
	const never = "1048576 tb"
	changed := maps.Clone(o)
	changed["target-file-size"], changed["blob.target-file-size"] = never, never
	return changed
}
