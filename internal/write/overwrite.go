package write

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

// scope is the part of a table that an overwrite replaces.
type scope struct {
	static  map[string]types.Value
	dynamic bool
}

// Overwrite makes the insert replace what the table holds when it commits. Call
// it before Write. Static holds values of partition columns, by their exact names
// and of their types; the new rows must have them. It replaces all partitions
// that have them or, if dynamic, those that get rows. An unpartitioned table is
// replaced whole. Without rows, and unless dynamic, that truncates.
func (i *Insert) Overwrite(static map[string]types.Value, dynamic bool) {
	i.terms.overwrite = &scope{static, dynamic && len(i.table.Schema.PartitionKeys) > 0}
	i.logsInput = false // as in Java, an overwrite has no changelog
}

// replace turns a change that adds files into one that also deletes all in scope.
func (s *scope) replace(t *paimon.Table, head *state, c *change) error {
	for _, name := range slices.Sorted(maps.Keys(s.static)) {
		if !slices.Contains(t.Schema.PartitionKeys, name) {
			return fault.Invalidf("table %s: %q is not a partition column%s", t, name,
				fault.Suggest(name, t.Schema.PartitionKeys))
		}
	}
	inScope := map[string]bool{} // by partition
	for _, id := range c.buckets() {
		if ok, err := s.matches(t, id.partition); err != nil {
			return err
		} else if !ok {
			dir, _ := t.BucketDir([]byte(id.partition), id.number) // files were written there
			return fault.Invalidf("table %s: a row belongs in %s, outside the partition to overwrite", t, path.Dir(dir))
		}
		inScope[id.partition] = true
	}
	c.kind, c.deleted, c.deletedIndexes = paimon.CommitOverwrite, nil, nil
	for _, id := range head.buckets() {
		if _, known := inScope[id.partition]; !known && !s.dynamic {
			var err error
			if inScope[id.partition], err = s.matches(t, id.partition); err != nil {
				return err
			}
		}
		if inScope[id.partition] {
			c.deleted, c.deletedIndexes = append(c.deleted, head.files(id)...), append(c.deletedIndexes, head.indexes(id)...)
		}
	}
	return nil
}

// matches reports whether a partition has the static values.
func (s *scope) matches(t *paimon.Table, partition string) (bool, error) {
	if len(s.static) == 0 {
		return true, nil
	}
	values, err := t.PartitionValues([]byte(partition))
	if err != nil {
		return false, fmt.Errorf("table %s: %w", t, err)
	}
	fields, wanted := t.Schema.PartitionFields(), slices.Clone(values)
	for c, f := range fields {
		if value, ok := s.static[f.Name]; ok {
			wanted[c] = value
		}
	}
	return bytes.Equal(paimon.EncodeRow(fields, values), paimon.EncodeRow(fields, wanted)), nil
}
