package paimon

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

const viewVersion = 1

// View is a stored query.
type View struct {
	Catalog        string // empty for the main one
	Database, Name string
	Query          string
	Columns        []string // names for all of the query's columns, or nil to keep its own
	Comment        string
	// These are for other engines.
	Dialects, Options map[string]string
	StoredFields      json.RawMessage // of a view that was read
}

// String returns db.view.
func (v *View) String() string { return qualified(v.Catalog, v.Database+"."+v.Name) }

// viewJSON is the view schema of Paimon's REST catalog, with a version and columnNames.
type viewJSON struct {
	Version     int               `json:"version"`
	Fields      []fieldJSON       `json:"fields"`
	Query       string            `json:"query"`
	Dialects    map[string]string `json:"dialects"`
	Comment     string            `json:"comment,omitempty"`
	Options     map[string]string `json:"options"`
	ColumnNames []string          `json:"columnNames,omitempty"`
}

// Marshal returns the view's file. fields are the columns that it has at present:
// they are for other programs, since flightd binds the query at each use.
func (v *View) Marshal(fields []types.Field) ([]byte, error) {
	lastID := -1
	return json.MarshalIndent(viewJSON{
		Version: viewVersion, Fields: fieldsToJSON(numbered(fields, &lastID)), Query: v.Query, Comment: v.Comment,
		Dialects: orEmpty(v.Dialects), Options: orEmpty(v.Options), ColumnNames: v.Columns,
	}, "", "  ")
}

// numbered copies fields, and gives them and the fields of their ROWs distinct ids.
func numbered(fields []types.Field, lastID *int) []types.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		*lastID++
		t := *fields[i].Type
		fields[i].ID, fields[i].Type = *lastID, &t
		t.Fields = numbered(t.Fields, lastID)
	}
	return fields
}

// ParseView reads a view's file.
func ParseView(database, name string, data []byte) (*View, error) {
	var in viewJSON
	var stored struct{ Fields json.RawMessage }
	err := cmp.Or(json.Unmarshal(data, &in), json.Unmarshal(data, &stored))
	switch {
	case in.Version > viewVersion:
		return nil, fault.Unsupportedf("view %s.%s: version %d of the file", database, name, in.Version)
	case err == nil && (in.Version < 1 || in.Query == ""):
		err = errors.New("it lacks a version or a query")
	}
	if err != nil {
		return nil, fault.Corruptf("the file of view %s.%s is damaged: %w", database, name, err)
	}
	return &View{
		Database: database, Name: name, Query: in.Query, Columns: in.ColumnNames, Comment: in.Comment,
		Dialects: orEmpty(in.Dialects), Options: orEmpty(in.Options), StoredFields: stored.Fields,
	}, nil
}

func orEmpty(m map[string]string) map[string]string {
	if m == nil {
		return map[string]string{}
	}
	return m
}
