package paimon

import (
	"slices"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// These checks apply only to new and altered tables. Java repeats most of them whenever it
// opens a table, so a table that failed one could be used by flightd alone.

var reservedColumns = []string{SequenceField.Name, KindField.Name, "_LEVEL", "_ROW_ID", "rowkind"}

func (s *Schema) checkColumnNames() error {
	for _, f := range s.Fields {
		if slices.Contains(reservedColumns, f.Name) || strings.HasPrefix(f.Name, keyFieldPrefix) {
			return fault.Invalidf("the column name %q is reserved by Paimon", f.Name)
		}
	}
	return nil
}

func (s *Schema) checkBuckets() error {
	buckets, keyed, bucketKeys := s.Options.Buckets(), len(s.PrimaryKeys) > 0, s.bucketKeys()
	switch {
	case buckets == PostponeBucket && !keyed:
		return fault.Invalidf("'bucket' = '-2' needs a primary key")
	case buckets < 0 && bucketKeys != nil:
		return fault.Invalidf("'bucket-key' needs a number of buckets, such as 'bucket' = '4'")
	case buckets > 0 && !keyed && bucketKeys == nil && !s.Options.RowTracking():
		return fault.Invalidf("an append table with 'bucket' = '%d' needs a 'bucket-key', such as 'bucket-key' = '%s'",
			buckets, s.Fields[0].Name)
	}
	for _, name := range s.PartitionKeys {
		if slices.Contains(bucketKeys, name) {
			return fault.Invalidf("bucket-key column %q cannot be a partition column", name)
		}
		// Fixed buckets would keep one row per key and partition, not per key.
		if keyed && buckets != -1 && !slices.Contains(s.PrimaryKeys, name) {
			return fault.Invalidf("a primary key without partition column %q needs 'bucket' = '-1'", name)
		}
	}
	for _, name := range bucketKeys {
		if keyed && !slices.Contains(s.PrimaryKeys, name) {
			return fault.Invalidf("bucket-key column %q must be part of the primary key", name)
		}
	}
	return oneOf("default", "mod", "hive").check("bucket-function.type", s.Options.value("bucket-function.type"))
}

// checkHousekeeping checks the options that only other engines act on.
func (s *Schema) checkHousekeeping() error {
	o := s.Options
	if err := o.check(housekeeping); err != nil {
		return err
	}
	keyed, producer := len(s.PrimaryKeys) > 0, o.value("changelog-producer")
	hasFullCompaction := o.value("full-compaction.delta-commits") != ""
	switch {
	case !keyed && producer != "none":
		return fault.Invalidf("'changelog-producer' needs a primary key")
	case o.isTrue("streaming-read-overwrite") && (!keyed || producer != "none"):
		return fault.Invalidf("'streaming-read-overwrite' needs a primary key and no 'changelog-producer'")
	case hasFullCompaction && (o.Buckets() < 0 || producer == "lookup"):
		return fault.Invalidf("'full-compaction.delta-commits' needs fixed buckets and a 'changelog-producer' other than lookup")
	}
	if err := o.checkRetention(); err != nil {
		return err
	}
	return s.checkOptionColumns()
}

func (o Options) checkRetention() error {
	bounds := map[string]int{}
	for _, kind := range []string{"snapshot", "changelog"} { // the changelog's default to the snapshots'
		for _, end := range []string{"min", "max"} {
			if n, err := strconv.Atoi(o.value(kind + ".num-retained." + end)); err == nil {
				bounds[end] = n
			}
		}
		if bounds["min"] > bounds["max"] {
			return fault.Invalidf("'%s.num-retained.min' (%d) exceeds '%[1]s.num-retained.max' (%[3]d)",
				kind, bounds["min"], bounds["max"])
		}
	}
	return nil
}

func (s *Schema) checkOptionColumns() error {
	for _, key := range s.Options.keys() {
		for _, name := range columnsInOption(key, s.Options[key]) {
			if s.indexOf(name) < 0 {
				return fault.Invalidf("option %q: column %q not found%s", key, name, fault.Suggest(name, types.Names(s.Fields)))
			}
		}
	}
	if name, ok := s.Options["record-level.time-field"]; ok {
		if t := s.Fields[s.indexOf(name)].Type; t.Kind != types.Int && t.Kind != types.BigInt && !t.IsTimestamp() {
			return fault.Invalidf("'record-level.time-field' must be INT, BIGINT or a timestamp, not %s", t.Name())
		}
	}
	return nil
}
