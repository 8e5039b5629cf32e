package paimon

import (
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// Tolerate drops an error that only says that flightd could not use the schema, if another
// engine asked for it.
func (s *Schema) Tolerate(err error) error {
	if s.Foreign && fault.KindOf(err) == fault.Unsupported {
		return nil
	}
	return err
}

// ParseFields reads columns that another engine has spelled as in a schema file.
func ParseFields(data json.RawMessage) (fields []types.Field, defaults map[string]string, err error) {
	var in []fieldJSON
	if len(data) > 0 {
		if err := json.Unmarshal(data, &in); err != nil {
			return nil, nil, fault.Invalidf("the fields: %w", err)
		}
	}
	defaults = map[string]string{}
	for _, f := range in {
		t, err := parseGivenType(f.Type)
		if err != nil {
			return nil, nil, fault.Invalidf("column %q: %w", f.Name, err)
		}
		fields = append(fields, types.Field{Name: f.Name, Type: t, Comment: f.Description})
		if f.Default != nil {
			defaults[f.Name] = *f.Default
		}
	}
	if len(storedDefault.FindAllIndex(data, -1)) > len(defaults) {
		return nil, nil, fault.Unsupportedf("a default value inside a ROW")
	}
	return fields, defaults, nil
}

// ParseType is ParseFields for one type.
func ParseType(data json.RawMessage) (*types.Type, error) {
	var node any
	_ = json.Unmarshal(data, &node) // a type that is missing is reported as such
	if storedDefault.Match(data) {
		return nil, fault.Unsupportedf("a default value inside a ROW")
	}
	return parseGivenType(node)
}

func parseGivenType(node any) (*types.Type, error) {
	t, err := parseType(node, 0)
	if err != nil {
		return nil, fault.Invalidf("%w", err)
	}
	if unknown := t.Find(types.Opaque); unknown != nil {
		return nil, fault.Invalidf("the type %s is unknown", unknown.Name())
	}
	return t, nil
}

// normalOption takes any name from another engine, which may know more options than flightd.
func (s *Schema) normalOption(key, value string) (string, error) {
	if !s.Foreign {
		return normalOption(key, value)
	}
	if err := checkForeignPlace(key, value); err != nil {
		return "", err
	}
	return normalValue(key, value)
}

func checkForeignPlace(key, value string) error {
	if key == "path" || key == BranchOption {
		return fault.Invalidf("the catalog decides where a table lies, so the option %q cannot be given", key)
	}
	return checkStaysInside(key, value)
}

// checkForeignPlaces is for options that are stored as they were given.
func (s *Schema) checkForeignPlaces() error {
	for _, key := range s.Options.keys() {
		if err := checkForeignPlace(key, s.Options[key]); err != nil && s.Foreign {
			return err
		}
	}
	return nil
}

// DropPrimaryKey makes an append table of a key table that has no rows yet.
func (d *Draft) DropPrimaryKey() error {
	if d.HasData {
		return fault.Invalidf("the primary key cannot be dropped once a table has a snapshot")
	}
	d.PrimaryKeys = nil
	return nil
}

var lastCreation atomic.Int64

// creationMillis is the time, but never the same twice: it tells a table from its like.
func creationMillis() int64 {
	for {
		last := lastCreation.Load()
		if now := max(time.Now().UnixMilli(), last+1); lastCreation.CompareAndSwap(last, now) {
			return now
		}
	}
}
