package paimon

import (
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// OnlyValuesInPaths reports whether a format table's partition directories lack "key=".
func (o Options) OnlyValuesInPaths() bool {
	return strings.EqualFold(strings.TrimSpace(o["format-table.partition-path-only-value"]), "true")
}

// PlainPartitionDir returns the directory, within a format table, that Java gives a partition.
// The name is all that keeps the values, so it refuses those that a name would lose.
func (t *Table) PlainPartitionDir(values []types.Value) (string, error) {
	segments, null := t.partitionSegments(values, t.spellings()[0]), escapePathSegment(t.Options.DefaultPartitionName())
	for i, key := range t.Schema.PartitionFields() {
		_, text, _ := strings.Cut(segments[i], "=")
		if t.Options.OnlyValuesInPaths() {
			segments[i] = text
		}
		isHidden := t.Options.OnlyValuesInPaths() && strings.IndexAny(text, "._") == 0
		if values[i] != nil && (text == null || isHidden || key.Type.IsBinary() || len(segments[i]) > MaxNameLength) {
			return "", fault.Invalidf("partition column %q: no directory's name can stand for %.100s", key.Name, types.Literal(key.Type, values[i]))
		}
	}
	return strings.Join(segments, "/"), nil
}
