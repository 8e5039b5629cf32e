package paimon

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// Schema is one version of a table's definition.
type Schema struct {
	ID             int64
	Fields         []types.Field
	HighestFieldID int
	PartitionKeys  []string
	PrimaryKeys    []string // with any partition columns
	Options        Options
	Comment        string
	Defaults       map[string]string // by column name: the text that writers put in place of NULL
	TimeMillis     int64
	StoredFields   json.RawMessage // Fields as the schema file spells them
	Foreign        bool            // it is being made for another engine, so flightd need not be able to use it
}

// The system columns of a key table's data files.
var (
	SequenceField = types.Field{ID: math.MaxInt32 - 1, Name: "_SEQUENCE_NUMBER", Type: types.BigIntType.WithNotNull(true)}
	KindField     = types.Field{ID: math.MaxInt32 - 2, Name: "_VALUE_KIND", Type: types.TinyIntType.WithNotNull(true)}
)

const keyFieldPrefix = "_KEY_"

// KeyField returns the copy of a key column that leads a key table's data files.
func KeyField(f types.Field) types.Field {
	return types.Field{ID: f.ID + math.MaxInt32/2, Name: keyFieldPrefix + f.Name, Type: f.Type}
}

// PartitionFields returns the partition columns, in the order of the directories.
func (s *Schema) PartitionFields() []types.Field { return s.fieldsNamed(s.PartitionKeys) }

// KeyFields returns what a key table's files are sorted by: the primary key
// without its partition columns. An append table has none.
func (s *Schema) KeyFields() []types.Field {
	return slices.DeleteFunc(s.fieldsNamed(s.PrimaryKeys), func(f types.Field) bool {
		return slices.Contains(s.PartitionKeys, f.Name)
	})
}

// BucketFields returns the columns that choose a row's bucket.
func (s *Schema) BucketFields() []types.Field {
	if names := s.bucketKeys(); names != nil {
		return s.fieldsNamed(names)
	}
	return s.KeyFields()
}

// bucketKeys splits the option as Java does, without trimming.
func (s *Schema) bucketKeys() []string {
	if strings.TrimSpace(s.Options["bucket-key"]) == "" {
		return nil
	}
	return strings.Split(strings.TrimRight(s.Options["bucket-key"], ","), ",")
}

func (s *Schema) indexOf(name string) int {
	return slices.IndexFunc(s.Fields, func(f types.Field) bool { return f.Name == name })
}

func (s *Schema) fieldsNamed(names []string) []types.Field {
	var fields []types.Field
	for _, name := range names {
		fields = append(fields, s.Fields[s.indexOf(name)])
	}
	return fields
}

const schemaVersion = 3

type schemaJSON struct {
	Version        int         `json:"version"`
	ID             int64       `json:"id"`
	Fields         []fieldJSON `json:"fields"`
	HighestFieldID int         `json:"highestFieldId"`
	PartitionKeys  []string    `json:"partitionKeys"`
	PrimaryKeys    []string    `json:"primaryKeys"`
	Options        Options     `json:"options"`
	Comment        string      `json:"comment,omitempty"`
	TimeMillis     int64       `json:"timeMillis"`
}

func parseSchema(data []byte) (*Schema, error) {
	var in schemaJSON
	var stored struct{ Fields json.RawMessage }
	if err := cmp.Or(json.Unmarshal(data, &in), json.Unmarshal(data, &stored)); err != nil {
		return nil, err
	}
	if in.Version > schemaVersion {
		return nil, fault.Unsupportedf("schema version %d", in.Version)
	}
	if in.Options.IsObjectTable() { // a catalog need not store its columns
		in.Fields, in.HighestFieldID = fieldsToJSON(ObjectFields()), len(ObjectFields())-1
		data, err := json.Marshal(in.Fields)
		if err == nil {
			stored.Fields, in.Fields = data, nil
			err = json.Unmarshal(data, &in.Fields)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(in.Fields) == 0 || in.PartitionKeys == nil || in.PrimaryKeys == nil || in.Options == nil {
		return nil, errors.New("it lacks fields, partitionKeys, primaryKeys or options")
	}
	if in.Version <= 1 {
		in.Options.setIfAbsent("bucket", "1")
	}
	if in.Version <= 2 {
		in.Options.setIfAbsent("file.format", "orc")
	}
	s := &Schema{
		ID: in.ID, HighestFieldID: in.HighestFieldID, PartitionKeys: in.PartitionKeys, PrimaryKeys: in.PrimaryKeys,
		Options: in.Options, Comment: in.Comment, Defaults: map[string]string{}, TimeMillis: in.TimeMillis,
		StoredFields: stored.Fields,
	}
	ids := map[int]bool{}
	for _, f := range in.Fields {
		t, err := parseType(f.Type, 0)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
		if ids[f.ID] {
			return nil, fmt.Errorf("two columns have the id %d", f.ID)
		}
		ids[f.ID] = true
		s.Fields = append(s.Fields, types.Field{ID: f.ID, Name: f.Name, Type: t, Comment: f.Description})
		if f.Default != nil {
			s.Defaults[f.Name] = *f.Default
		}
	}
	return s, s.checkKeys()
}

// checkKeys makes sure that every key is made of columns that a BinaryRow holds.
func (s *Schema) checkKeys() error {
	for _, key := range []struct {
		role  string
		names []string
	}{{"primary key", s.PrimaryKeys}, {"partition key", s.PartitionKeys}, {"bucket-key", s.bucketKeys()}} {
		for _, name := range key.names {
			i := s.indexOf(name)
			if i < 0 {
				return fault.Invalidf("%s column %q not found%s", key.role, name, fault.Suggest(name, types.Names(s.Fields)))
			}
			if t := s.Fields[i].Type; !fitsInRow(t) {
				return fault.Invalidf("%s column %q cannot be of type %s", key.role, name, t.Name())
			}
		}
	}
	if len(s.PrimaryKeys) > 0 && len(s.KeyFields()) == 0 {
		return fault.Invalidf("the primary key needs a column that is not a partition column")
	}
	return nil
}

func (s *Schema) marshal() ([]byte, error) {
	fields := fieldsToJSON(s.Fields)
	for i, f := range fields {
		if text, ok := s.Defaults[f.Name]; ok {
			fields[i].Default = &text
		}
	}
	return json.MarshalIndent(schemaJSON{
		Version: schemaVersion, ID: s.ID, Fields: fields, HighestFieldID: s.HighestFieldID,
		// Neither Java nor pypaimon takes null for an empty list.
		PartitionKeys: append([]string{}, s.PartitionKeys...), PrimaryKeys: append([]string{}, s.PrimaryKeys...),
		Options: s.Options, Comment: s.Comment, TimeMillis: s.TimeMillis,
	}, "", "  ")
}
