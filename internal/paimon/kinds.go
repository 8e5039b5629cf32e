package paimon

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// IsObjectTable reports whether a table is a directory of any files, with a row for each.
func (o Options) IsObjectTable() bool { return o.typeIs("object-table") }

// IsFormatTable reports whether a table is a directory of data files, without snapshots.
func (o Options) IsFormatTable() bool { return o.typeIs("format-table") }

// HoldsPlainFiles reports whether a table is an object table or a format table, whose files
// are the user's to write.
func (o Options) HoldsPlainFiles() bool { return o.IsObjectTable() || o.IsFormatTable() }

func (o Options) typeIs(kind string) bool {
	return strings.EqualFold(strings.TrimSpace(o["type"]), kind)
}

// Root is the directory that holds all of a table: its Home, or else its Dir.
func (t *Table) Root() string { return cmp.Or(t.Home, t.Dir) }

// ObjectFields returns the columns of every object table. The times are milliseconds since 1970.
func ObjectFields() []types.Field {
	text, number := types.StringType.WithNotNull(true), types.BigIntType.WithNotNull(true)
	return []types.Field{
		{ID: 0, Name: "path", Type: text}, {ID: 1, Name: "name", Type: text}, {ID: 2, Name: "length", Type: number},
		{ID: 3, Name: "mtime", Type: number}, {ID: 4, Name: "atime", Type: number}, {ID: 5, Name: "owner", Type: types.StringType},
	}
}

// adoptPlainFiles completes the first schema of an object table or a format table.
func (s *Schema) adoptPlainFiles(fields []types.Field) (err error) {
	if s.Options.IsObjectTable() {
		if len(fields) > 0 && !slices.Equal(types.Names(fields), types.Names(ObjectFields())) {
			return fault.Invalidf("an object table is created without columns: it has a row for each file")
		}
		fields = ObjectFields()
	}
	if s.Fields, err = s.adoptFields(fields, 0); err != nil {
		return err
	}
	if _, ok := s.Options["path"]; ok {
		return fault.Unsupportedf("a table outside its catalog's warehouse (the option 'path')")
	}
	s.Options["type"] = strings.ToLower(strings.TrimSpace(s.Options["type"]))
	delete(s.Options, UpkeepOption)
	switch err := s.adoptKeys(); {
	case err != nil:
		return err
	case len(s.PrimaryKeys) > 0:
		return fault.Invalidf("a table of 'type' = '%s' cannot have a primary key", s.Options["type"])
	case len(s.PartitionKeys) > 0 && s.Options.IsObjectTable():
		return fault.Invalidf("an object table cannot be partitioned")
	}
	return s.checkKeys()
}
