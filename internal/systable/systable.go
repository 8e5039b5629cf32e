package systable

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Listing is a system table that is made from metadata.
type Listing struct {
	Fields []types.Field
	// Travels is whether it describes one snapshot, which options can choose.
	Travels bool
	fill    func(ctx context.Context, t *paimon.Table, out *vector.Batch) error
}

var listings = map[string]*Listing{
	"snapshots":  {snapshotFields, false, fillSnapshots},
	"schemas":    {schemaFields, false, fillSchemas},
	"options":    {optionFields, false, fillOptions},
	"tags":       {tagFields, false, fillTags},
	"branches":   {branchFields, false, fillBranches},
	"consumers":  {consumerFields, false, fillConsumers},
	"manifests":  {manifestFields, true, fillManifests},
	"files":      {fileFields, true, fillFiles},
	"partitions": {partitionFields, true, fillPartitions},
	"buckets":    {bucketFields, true, fillBuckets},
}

// notBuilt are Java's other system tables.
var notBuilt = []string{
	"aggregation_fields", "file_indexes", "file_key_ranges", "statistics", "table_indexes",
}

// Lookup returns the listing that t's name asks for, or nil if t is to be scanned.
func Lookup(t *paimon.Table) (*Listing, error) {
	switch name := t.System; {
	case name == "" && t.Schema.Options.IsObjectTable():
		return objects, nil
	case name != "" && t.Schema.Options.IsFormatTable():
		return nil, fmt.Errorf("table %s: %w", t, fault.Unsupportedf("a system table of a format table, which has no snapshots,"))
	case name == paimon.RowTracking && !t.Options.RowTracking():
		return nil, fault.Invalidf("table %s needs 'row-tracking.enabled' = 'true'", t)
	case name == "" || name == paimon.ReadOptimized || name == paimon.RowTracking || t.IsLog():
		return nil, nil
	case listings[name] != nil:
		return listings[name], nil
	case slices.Contains(notBuilt, name):
		return nil, fmt.Errorf("table %s: %w", t, fault.Unsupportedf("the system table $%s", name))
	}
	names := append(slices.Sorted(maps.Keys(listings)), paimon.ReadOptimized, paimon.RowTracking, paimon.AuditLog, paimon.Binlog)
	hint := fault.Suggest(t.System, names)
	if hint == "" {
		hint = "; there are $" + strings.Join(names, ", $")
	}
	return nil, fault.New(fault.NotFound, "system table %s not found%s", t, hint)
}

// Rows makes the listing of t.
func (l *Listing) Rows(ctx context.Context, t *paimon.Table) (*vector.Batch, error) {
	out := vector.NewBatch(l.Fields)
	return out, l.fill(ctx, t, out)
}

// The types of the columns.
var (
	text    = types.StringType
	integer = types.IntType
	long    = types.BigIntType
	instant = types.TimestampOf(3)
)

func required(name string, t *types.Type) types.Field { return optional(name, t.WithNotNull(true)) }

func optional(name string, t *types.Type) types.Field { return types.Field{Name: name, Type: t} }

func numberOrNull(n *int64) types.Value {
	if n == nil {
		return nil
	}
	return *n
}

// spellAll spells values as Java joins them, with its word for NULL.
func spellAll(fields []types.Field, values []types.Value, spell func(*types.Type, types.Value) string) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = spellOrNull(fields[i].Type, value, spell)
	}
	return strings.Join(texts, ", ")
}

func spellOrNull(t *types.Type, value types.Value, spell func(*types.Type, types.Value) string) string {
	if value == nil {
		return "null"
	}
	return spell(t, value)
}

// partitionText spells a partition as Java's cast of a row does: {2024-01-02, a}.
func partitionText(t *paimon.Table, row []byte) (string, error) {
	values, err := t.PartitionValues(row)
	if err != nil {
		return "", fmt.Errorf("table %s: partition: %w", t, err)
	}
	return "{" + spellAll(t.Schema.PartitionFields(), values, paimon.JavaText) + "}", nil
}
