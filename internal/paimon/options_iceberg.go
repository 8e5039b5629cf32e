package paimon

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

const icebergStorageOption = "metadata.iceberg.storage"

// Iceberg holds the options of a table's Iceberg metadata.
type Iceberg struct {
	InCatalog        bool // it lies in the warehouse's iceberg/, not in the table
	Version          int
	Compression      string // empty unless the table names one
	MinMerge         int    // small manifests that are merged if they fill one
	MaxMerge         int    // small manifests that are merged in any case
	ManifestSize     int64
	KeepsVersions    bool
	PreviousVersions int64
}

// PublishesIceberg reports whether commits are to publish Iceberg metadata.
func (o Options) PublishesIceberg() bool { return o.value(icebergStorageOption) != "disabled" }

// Iceberg returns the options, which CheckIceberg has accepted.
func (o Options) Iceberg() Iceberg {
	number := func(name string) int {
		n, _ := strconv.Atoi(o.value("metadata.iceberg." + name))
		return n
	}
	size, _ := parseSize(o.value("manifest.target-file-size"))
	return Iceberg{
		InCatalog:   cmp.Or(o.value("metadata.iceberg.storage-location"), o.value(icebergStorageOption)) != "table-location",
		Version:     number("format-version"),
		Compression: o.value("metadata.iceberg.manifest-compression"),
		MinMerge:    number("compaction.min.file-num"), MaxMerge: number("compaction.max.file-num"), ManifestSize: size,
		KeepsVersions:    !o.isTrue("metadata.iceberg.delete-after-commit.enabled"),
		PreviousVersions: int64(max(0, number("previous-versions-max"))),
	}
}

// CheckIceberg refuses, by name, what Iceberg readers would get wrong, if the table is for them.
func (s *Schema) CheckIceberg() error {
	o := s.Options
	if !o.PublishesIceberg() {
		return nil
	}
	if err := o.check(publishing); err != nil {
		return err
	}
	for _, f := range s.Fields {
		if t := LacksInIceberg(f.Type); t != nil {
			return fault.Unsupportedf("Iceberg metadata for the type %s (column %q)", t.Name(), f.Name)
		}
	}
	for _, f := range s.PartitionFields() {
		switch f.Type.Kind {
		case types.Boolean, types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Char, types.VarChar, types.Date:
		default:
			return fault.Unsupportedf("Iceberg metadata for a partition column of type %s (%q)", f.Type.Name(), f.Name)
		}
	}
	dataDir, _, _ := strings.Cut(path.Clean(o.value("data-file.path-directory")), "/")
	switch {
	case o.DataEvolution():
		return fault.Unsupportedf("Iceberg metadata with 'data-evolution.enabled', whose files hold parts of rows,")
	case s.CrossesPartitions():
		return fault.Unsupportedf("Iceberg metadata for a primary key without the partition columns, which could show a key twice,")
	case dataDir == "metadata":
		return fault.Unsupportedf("Iceberg metadata with a 'data-file.path-directory' of %q", dataDir)
	case o.DeletionVectors() && (o.Iceberg().Version < 3 || !o.isTrue("deletion-vectors.bitmap64")):
		return fault.Invalidf("Iceberg readers would see deleted rows: deletion vectors need " +
			"'metadata.iceberg.format-version' = '3' and 'deletion-vectors.bitmap64' = 'true'")
	}
	return nil
}

// ErrNoIcebergCatalog is the error of a table whose storage does not reach the warehouse's iceberg/.
var ErrNoIcebergCatalog = fault.Invalidf("an Iceberg Hadoop catalog needs the whole warehouse; " +
	"set 'metadata.iceberg.storage' = 'table-location'")

func (t *Table) checkIcebergPlace() error {
	if o := t.Options; o.PublishesIceberg() && o.Iceberg().InCatalog && path.Ext(path.Dir(cmp.Or(t.Destination, t.Dir))) != ".db" {
		return ErrNoIcebergCatalog
	}
	return nil
}

// LacksInIceberg returns the part of t that Iceberg readers cannot read as it is stored, or nil.
func LacksInIceberg(t *types.Type) *types.Type {
	switch {
	case t.Spelling != "", t.IsVector(), t.Kind == types.Blob, t.Kind == types.Opaque,
		t.Kind == types.Time, // in milliseconds, not Iceberg's microseconds
		t.IsTimestamp() && (t.Precision < 3 || t.Precision > 6):
		return t
	}
	for _, f := range t.Fields {
		if part := LacksInIceberg(f.Type); part != nil {
			return part
		}
	}
	return nil
}
