package iceberg

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// view is the table as Iceberg is to see it.
type view struct {
	table   *paimon.Table            // with the schema that readers get
	schemas map[int64]*paimon.Schema // of files, checked against that
}

func newView(t *paimon.Table) *view { return &view{t, map[int64]*paimon.Schema{}} }

func (v *view) isKeyed() bool { return len(v.table.Schema.PrimaryKeys) > 0 }

func (v *view) liveFiles(ctx context.Context, s *paimon.Snapshot) ([]*paimon.Entry, error) {
	manifests, err := v.table.Manifests(ctx, s)
	if err != nil {
		return nil, err
	}
	return v.table.LiveFiles(ctx, manifests)
}

func retracts(e *paimon.Entry) bool { return e.File.DeleteRows != nil && *e.File.DeleteRows > 0 }

// choose returns the files that can be read together without a merge. Of a bucket with no top
// level, those are the ones already shown or, if isShown is nil, a run that is all there is.
func (v *view) choose(live []*paimon.Entry, isShown func(*paimon.Entry) bool) (chosen []*paimon.Entry) {
	if !v.isKeyed() {
		return live
	}
	type span struct{ low, high, files int32 }
	spans, unmerged := map[paimon.FileID]span{}, map[paimon.FileID]bool{}
	bucketOf := func(e *paimon.Entry) paimon.FileID {
		return paimon.FileID{Partition: string(e.Partition), Bucket: e.Bucket}
	}
	for _, e := range live {
		s, ok := spans[bucketOf(e)]
		if !ok {
			s.low = e.File.Level
		}
		s = span{min(s.low, e.File.Level), max(s.high, e.File.Level), s.files + 1}
		if spans[bucketOf(e)] = s; retracts(e) || s.low != s.high || s.low == 0 && s.files > 1 {
			unmerged[bucketOf(e)] = true
		}
	}
	top, hasVectors := v.table.Options.TopLevel(), v.table.Options.DeletionVectors()
	return slices.DeleteFunc(slices.Clone(live), func(e *paimon.Entry) bool {
		switch highest := spans[bucketOf(e)].high; {
		case e.Bucket < 0: // postponed
			return true
		case hasVectors:
			return e.File.Level == 0
		case highest >= top:
			return e.File.Level != highest
		case isShown == nil:
			return unmerged[bucketOf(e)]
		}
		return !isShown(e)
	})
}

// schemaOf returns a file's schema, if Iceberg can read that as the table's.
func (v *view) schemaOf(ctx context.Context, e *paimon.Entry) (*paimon.Schema, error) {
	if s := v.schemas[e.File.SchemaID]; s != nil {
		return s, nil
	}
	s, err := v.table.SchemaByID(ctx, e.File.SchemaID)
	if err == nil {
		err = checkPromotions(s.Fields, v.table.Schema.Fields)
	}
	if err != nil {
		return nil, err
	}
	v.schemas[s.ID] = s
	return s, nil
}

// vectors returns a snapshot's deletion vectors, unless Iceberg readers would miss them.
func (v *view) vectors(ctx context.Context, s *paimon.Snapshot) (map[paimon.FileID]*paimon.DeletionVector, error) {
	vectors, err := v.table.DeletionVectors(ctx, s)
	if len(vectors) > 0 && !v.table.Options.DeletionVectors() {
		return nil, fault.Unsupportedf("Iceberg metadata for deletion vectors without 'deletion-vectors.enabled'")
	}
	return vectors, err
}

// usualPath is where a file lies unless its writer spells partitions in another way.
func (v *view) usualPath(e *paimon.Entry) string {
	dir, _ := v.table.BucketDir(e.Partition, e.Bucket)
	return path.Join(dir, e.File.Name)
}

// inspect returns a file's path, if Iceberg readers find their columns in it.
func (v *view) inspect(ctx context.Context, e *paimon.Entry) (string, error) {
	switch {
	case path.Ext(e.File.Name) != ".parquet":
		return "", fault.Unsupportedf("Iceberg metadata for a file that is not Parquet (%s)", e.File.Name)
	case v.isKeyed() && retracts(e):
		return "", fault.Unsupportedf("Iceberg metadata for a compacted file that holds deletions (%s)", e.File.Name)
	}
	f, name, err := v.table.OpenFile(ctx, e)
	if err != nil {
		return "", err
	}
	defer f.Close()
	switch hasIDs, err := parquet.HasFieldIDs(datafile.Input{ReaderAt: f, Size: f.Size()}); {
	case err != nil:
		return "", fmt.Errorf("%s: %w", name, err)
	case !hasIDs:
		return "", fault.Unsupportedf("Iceberg metadata for a Parquet file without field ids (%s)", name)
	}
	return name, nil
}

// describe returns what a manifest says of the file at name.
func (v *view) describe(ctx context.Context, e *paimon.Entry, name string) (dataFile, error) {
	f := dataFile{Path: v.table.FS.URI(name), Format: "parquet", Rows: e.File.Rows, Size: e.File.Size}
	schema, err := v.schemaOf(ctx, e)
	if err != nil {
		return f, err
	}
	columns, err := e.File.RecordedStats(schema)
	for _, id := range slices.Sorted(maps.Keys(columns)) {
		c := columns[id]
		if c.Type.IsNested() || paimon.LacksInIceberg(c.Type) != nil { // writers count nested nulls by the leaves
			continue
		}
		if c.Nulls != nil {
			f.Nulls = append(f.Nulls, pair[int64]{int32(id), *c.Nulls})
		}
		if low, high := bound(c.Type, c.Min), bound(c.Type, c.Max); low != nil && high != nil {
			f.Lower, f.Upper = append(f.Lower, pair[[]byte]{int32(id), low}), append(f.Upper, pair[[]byte]{int32(id), high})
		}
	}
	return f, err
}

// CheckAlteration refuses a schema under which Iceberg readers would misread the table's files.
func CheckAlteration(ctx context.Context, t *paimon.Table, d *paimon.Draft) error {
	if !d.Options.PublishesIceberg() || t.Branch != "" {
		return nil
	}
	altered, schema := *t, d.Schema
	schema.ID = -1 // no file has it yet
	altered.Schema, altered.Options = &schema, d.Options
	return newView(&altered).checkFiles(ctx, !d.Old.Options.PublishesIceberg())
}

// checkFiles checks the schemas of the live files and, with inspects, the files that are to be shown.
func (v *view) checkFiles(ctx context.Context, inspects bool) error {
	latest, err := v.table.LatestSnapshot(ctx)
	if err != nil || latest == nil {
		return err
	}
	live, err := v.liveFiles(ctx, latest)
	if err != nil {
		return err
	}
	for _, e := range live {
		if _, err := v.schemaOf(ctx, e); err != nil {
			return err
		}
	}
	if inspects {
		for _, e := range v.choose(live, nil) {
			if _, err := v.inspect(ctx, e); err != nil {
				return err
			}
		}
	}
	_, err = v.vectors(ctx, latest)
	return err
}
