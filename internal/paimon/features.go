package paimon

import (
	"cmp"
	"path/filepath"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// CheckReadable refuses, by name, a feature that a scan would get wrong. It
// lets Opaque columns pass: only a scan that reads one must fail.
func (t *Table) CheckReadable() error { return t.wrap(t.Schema.checkReadable()) }

// CheckWritable refuses, by name, a feature that an insert would get wrong.
func (t *Table) CheckWritable() error {
	switch {
	case t.System != "":
		return t.wrap(fault.Unsupportedf("writing to a system table"))
	case t.Schema.Options.IsFormatTable():
		return t.wrap(fault.Unsupportedf("changing, overwriting or deleting the rows of a format table"))
	case normalBranch(t.Schema.Options.value(BranchOption)) != "":
		return t.wrap(fault.Unsupportedf("writing to a table whose option 'branch' points elsewhere"))
	}
	return t.wrap(cmp.Or(t.Options.checkNoTravel(), t.Schema.checkWritable(), t.checkIcebergPlace()))
}

func (o Options) checkNoTravel() error {
	if key := o.selector(); key != "" {
		return fault.Unsupportedf("writing under time travel ('%s' = '%s')", key, o.value(key))
	}
	return nil
}

func (s *Schema) checkReadable() error {
	if err := s.Options.check(reading); err != nil {
		return err
	}
	if dir := s.Options.value("data-file.path-directory"); dir != "" && !filepath.IsLocal(dir) {
		return fault.Unsupportedf("a 'data-file.path-directory' outside the table (%q)", dir)
	}
	for _, f := range s.PartitionFields() {
		if f.Type.IsBinary() && s.Options.isTrue("partition.legacy-name") {
			return fault.Unsupportedf("binary partition column %q with 'partition.legacy-name' = 'true'", f.Name)
		}
	}
	if err := s.checkRowTracking(); err != nil {
		return err
	}
	return s.checkBlobs()
}

func (s *Schema) checkRowTracking() error {
	switch tracked := s.Options.RowTracking(); {
	case tracked && len(s.PrimaryKeys) > 0:
		return fault.Invalidf("a table with 'row-tracking.enabled' cannot have a primary key")
	case tracked && s.Options.Buckets() != -1:
		return fault.Invalidf("a table with BLOB columns or 'row-tracking.enabled' needs 'bucket' = '-1'")
	case !tracked && s.Options.DataEvolution():
		return fault.Invalidf("a table with BLOB columns or 'data-evolution.enabled' needs 'row-tracking.enabled' = 'true'")
	}
	return nil
}

func (s *Schema) checkBlobs() error {
	if err := s.checkBlobTypes(); err != nil {
		return err
	}
	blobs := 0
	for _, f := range s.Fields {
		switch {
		case s.BlobMode(f) != ManagedBlobs:
			continue
		case len(s.PrimaryKeys) == 0 && !s.Options.DataEvolution():
			return fault.Invalidf("BLOB column %q needs 'data-evolution.enabled' = 'true'", f.Name)
		}
		blobs++
	}
	if blobs == len(s.Fields) {
		return fault.Invalidf("a table needs a column that is not a BLOB")
	}
	return s.checkPacks()
}

func (s *Schema) checkWritable() error {
	if err := s.checkReadable(); err != nil {
		return err
	}
	if err := s.Options.check(writing); err != nil {
		return err
	}
	if err := cmp.Or(s.Options.checkNoTravel(), s.Options.checkTravel()); err != nil {
		return err
	}
	for _, f := range s.Fields {
		if !f.Type.IsPlain() {
			return fault.Unsupportedf("writing type %s (column %q)", f.Type.Name(), f.Name)
		}
		if _, err := s.DefaultValue(f); err != nil {
			return err
		}
	}
	for _, f := range s.PartitionFields() {
		if f.Type.IsBinary() {
			return fault.Unsupportedf("writing to a table with a binary partition column (%q)", f.Name)
		}
	}
	return cmp.Or(s.checkRowKindField(), s.checkPlacement(), s.CheckIceberg())
}

// checkPlacement makes sure that a row's bucket can be computed.
func (s *Schema) checkPlacement() error {
	switch buckets, keyed := s.Options.Buckets(), len(s.PrimaryKeys) > 0; {
	case buckets == PostponeBucket:
		return fault.Unsupportedf("writing to a table with postponed buckets ('bucket' = '-2')")
	case buckets < 0 && keyed && s.bucketKeys() != nil:
		return fault.Unsupportedf("writing to dynamic buckets with a 'bucket-key'")
	case buckets < 0:
		return nil
	case len(s.BucketFields()) == 0:
		return fault.Unsupportedf("writing to an append table with 'bucket' = '%d' and no 'bucket-key'", buckets)
	case s.NewBucketer() == nil:
		return fault.Unsupportedf("'bucket-function.type' = '%s' on %s", s.Options.value("bucket-function.type"),
			types.RowOf(s.BucketFields()...))
	}
	return nil
}
