package scan

import (
	"context"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

// entry is a live file.
type entry struct {
	*paimon.Entry
	*layout
}

// layout is the columns of a file, as they were when it was written.
type layout struct {
	fields    []types.Field
	keyFields []types.Field
	indexed   []types.Field // that its options gave a file index
	isLog     bool          // a changelog, whose rows need not be in the order of their keys
}

// field finds a column by id.
func (l *layout) field(id int) (types.Field, bool) {
	switch isKeyed := len(l.keyFields) > 0; {
	case isKeyed && id == paimon.KindField.ID:
		return paimon.KindField, true
	case isKeyed && id == paimon.SequenceField.ID:
		return paimon.SequenceField, true
	}
	if i := indexOfID(l.fields, id); i >= 0 {
		return l.fields[i], true
	}
	return types.Field{}, false
}

// layouts shares one layout among all files that have it.
type layouts struct {
	source *Source
	known  map[layoutKey]*layout
}

type layoutKey struct {
	schemaID int64
	columns  string
	isWhole  bool
}

func (ls *layouts) of(ctx context.Context, file *paimon.DataFile) (*layout, error) {
	key := layoutKey{file.SchemaID, strings.Join(file.WriteColumns, "\x00"), file.WriteColumns == nil}
	if l := ls.known[key]; l != nil {
		return l, nil
	}
	schema, err := ls.source.table.SchemaByID(ctx, file.SchemaID)
	if err != nil {
		return nil, err
	}
	l := &layout{fields: schema.Fields, keyFields: schema.KeyFields(), indexed: indexedFields(schema.Fields, schema.Options)}
	l.isLog = ls.source.changes != nil && ls.source.changes.Mode == Changelog
	if !key.isWhole {
		l.fields = fieldsNamed(slices.Concat(schema.Fields, trackingFields), file.WriteColumns)
	}
	if ls.known == nil {
		ls.known = map[layoutKey]*layout{}
	}
	key.columns = strings.Clone(key.columns) // a sieve's file is only lent
	ls.known[key] = l
	return l, nil
}

// fieldsNamed returns the fields that have the names, in the names' order.
func fieldsNamed(fields []types.Field, names []string) []types.Field {
	var named []types.Field
	for _, name := range names {
		if i := slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == name }); i >= 0 {
			named = append(named, fields[i])
		}
	}
	return named
}

func (e *entry) isBlob() bool { return strings.HasSuffix(e.File.Name, ".blob") }

// isDedicated reports whether the file holds one column for a part of another
// file's rows.
func (e *entry) isDedicated() bool { return e.isBlob() || strings.Contains(e.File.Name, ".vector.") }

func indexOfID(fields []types.Field, id int) int {
	return slices.IndexFunc(fields, func(f types.Field) bool { return f.ID == id })
}
