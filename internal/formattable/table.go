// Package formattable finds and opens plain data files: those of a format table, and
// those that a virtual path names.
//
// Such files have no snapshot and may be replaced at any time, so nothing of them is
// cached. A Set serves one statement, and lists each directory at most once.
package formattable

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/textfile"
	"github.com/flightd/flightd/internal/types"
)

// Set is files that hold rows of the same columns. It is safe for concurrent use.
type Set struct {
	Name       string // of the table, or the virtual path
	Format     string
	Fields     []types.Field
	Partitions []types.Field    // those of Fields whose values are in the names of directories
	Text       *textfile.Schema // nil for Parquet and ORC

	table    *paimon.Table
	root     string                             // the virtual path of the table, if a path named the files
	explain  func(file string, err error) error // words an error of storage
	matched  []File                             // by a path
	listings sync.Map                           // by directory, of []storage.Info
}

// File is one file of a Set.
type File struct {
	Path      string // within the table
	Size      int64
	Partition []types.Value
}

// OfTable returns the files of a format table.
func OfTable(t *paimon.Table) (*Set, error) {
	s, err := declared(t.Schema)
	switch {
	case t.Options.Travels():
		err = fault.Unsupportedf("time travel in a format table, which has no snapshots,")
	case t.System != "" || t.Branch != "":
		err = fault.Unsupportedf("a branch or a system table of a format table")
	}
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t, err)
	}
	s.Name, s.table = t.String(), t
	s.explain = func(_ string, err error) error { return err }
	return s, nil
}

// Check says why a format table of this schema could not be read.
func Check(schema *paimon.Schema) error {
	_, err := declared(schema)
	return err
}

// CheckChange also refuses a change after which the files that are there would be misread.
func CheckChange(old, next *paimon.Schema) error {
	format := formatIn(old.Options)
	if format != formatIn(next.Options) {
		return fault.Unsupportedf("changing the 'file.format' of a format table")
	}
	for i, field := range old.Fields {
		at := slices.IndexFunc(next.Fields, func(f types.Field) bool { return f.ID == field.ID })
		if format == "csv" && at != i {
			return fault.Unsupportedf("dropping or moving column %q of a CSV table, whose files are read by position,", field.Name)
		}
		if format != "csv" && at >= 0 && !keepsNames(field, next.Fields[at]) {
			return fault.Unsupportedf("renaming in column %q of a format table, whose files are read by name,", field.Name)
		}
	}
	return Check(next)
}

func keepsNames(old, next types.Field) bool {
	return old.Name == next.Name && !slices.ContainsFunc(old.Type.Fields, func(part types.Field) bool {
		return slices.ContainsFunc(next.Type.Fields, func(f types.Field) bool {
			return (old.Type.Kind == types.Row && f.ID == part.ID || f.Name == part.Name) && !keepsNames(part, f)
		})
	})
}

func formatIn(options paimon.Options) string {
	return cmp.Or(strings.ToLower(strings.TrimSpace(options["file.format"])), "parquet")
}

func declared(schema *paimon.Schema) (_ *Set, err error) {
	s := &Set{Format: formatIn(schema.Options)}
	for _, field := range schema.Fields {
		if field.Type.HasBlob() || field.Type.Find(types.Opaque) != nil {
			return nil, fault.Unsupportedf("type %s (column %q) in a format table", field.Type.Name(), field.Name)
		}
		if !field.Type.IsVariant() {
			field.Type = cast.Nullable(field.Type) // nothing holds the files' writers to NOT NULL
		}
		s.Fields = append(s.Fields, field)
	}
	for _, key := range schema.PartitionKeys {
		if i := slices.Index(types.Names(s.Fields), key); i >= 0 {
			s.Partitions = append(s.Partitions, s.Fields[i])
		}
	}
	switch format := textfile.Format(s.Format); {
	case len(s.Partitions) > 0 && strings.EqualFold(schema.Options["metastore.partitioned-table"], "true"):
		err = fault.Unsupportedf("a format table whose partitions the catalog keeps ('metastore.partitioned-table')")
	case len(s.Partitions) == len(s.Fields):
		err = fault.Invalidf("a format table needs a column that is not a partition key")
	case format == textfile.CSV || format == textfile.JSON:
		s.Text, err = textfile.Declare(format, s.Fields, schema.PartitionKeys, schema.Options)
	case format != "parquet" && format != "orc":
		err = fault.Unsupportedf("a format table of 'file.format' = '%s', rather than parquet, orc, csv or json,", format)
	}
	return s, err
}

// list returns a directory's entries by name.
func (s *Set) list(ctx context.Context, dir string) ([]storage.Info, error) {
	if known, ok := s.listings.Load(dir); ok {
		return known.([]storage.Info), nil
	}
	infos, err := s.table.FS.Describe(ctx, path.Join(s.table.Dir, dir))
	if err != nil {
		return nil, s.explain(dir, err)
	}
	slices.SortFunc(infos, func(a, b storage.Info) int { return strings.Compare(a.Name, b.Name) })
	known, _ := s.listings.LoadOrStore(dir, infos)
	return known.([]storage.Info), nil
}

// Explain names the file in an error of reading it, if there is one.
func (s *Set) Explain(f File, err error) error {
	switch {
	case err == nil:
		return nil
	case s.root == "":
		return fmt.Errorf("table %s: file %s: %w", s.Name, f.Path, err)
	case strings.Contains(err.Error(), s.root+"/"+f.Path):
		return err
	}
	return fmt.Errorf("%s/%s: %w", s.root, f.Path, err)
}
