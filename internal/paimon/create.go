package paimon

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// MaxFields bounds a new table's columns and ROW fields together.
const MaxFields = 1 << 15

// Definition is what CREATE TABLE says. Field ids are ignored. Keys name
// columns exactly, or else ignoring case.
type Definition struct {
	Fields        []types.Field
	PrimaryKeys   []string
	PartitionKeys []string
	Options       map[string]string
	Comment       string
	Defaults      map[string]string // as in Schema
	Foreign       bool              // as in Schema
}

// Definition describes a table like s's, without the options that name its place or branches.
func (s *Schema) Definition() Definition {
	options := maps.Clone(s.Options)
	for _, key := range append([]string{"path", BranchOption}, companionOptions...) {
		delete(options, key)
	}
	return Definition{
		Fields: s.Fields, PrimaryKeys: s.PrimaryKeys, PartitionKeys: s.PartitionKeys, Options: options,
		Comment: s.Comment, Defaults: s.Defaults,
	}
}

// Create makes a table in Dir, or fails with fault.Exists. It refuses a
// definition that Java would reject or that flightd could not then write to.
func (t *Table) Create(ctx context.Context, def Definition) error {
	schema, err := newSchema(def)
	if err != nil {
		return t.wrap(err)
	}
	data, err := schema.marshal()
	if err != nil {
		return t.wrap(err)
	}
	// Snapshots without a schema are a half-deleted table, whose rows would come back.
	for _, kind := range []string{"schema", "snapshot"} {
		ids, err := t.listNumbered(ctx, kind)
		if err != nil {
			return t.wrap(err)
		}
		if len(ids) > 0 {
			return fault.New(fault.Exists, "table %s already exists: %s holds %s files", t, t.Dir, kind)
		}
	}
	if t.Home != "" { // clients expect the directory, even while it is empty
		if err := t.FS.MakeDir(ctx, t.Dir); err != nil && !errors.Is(err, fs.ErrExist) {
			return t.wrap(err)
		}
	}
	err = t.FS.Publish(ctx, t.numberedPath("schema", 0), data)
	if errors.Is(err, fs.ErrExist) {
		return fault.New(fault.Exists, "table %s already exists", t)
	}
	return t.wrap(err)
}

// Schema returns the first schema of a table so defined.
func (d Definition) Schema() (*Schema, error) { return newSchema(d) }

func newSchema(def Definition) (*Schema, error) {
	s := &Schema{
		HighestFieldID: -1, PrimaryKeys: def.PrimaryKeys, PartitionKeys: def.PartitionKeys,
		Options: Options{}, Comment: def.Comment, TimeMillis: creationMillis(), Foreign: def.Foreign,
	}
	maps.Copy(s.Options, def.Options)
	s.Defaults = maps.Clone(def.Defaults)
	if s.Options.HoldsPlainFiles() {
		return s, cmp.Or(s.checkForeignPlaces(), s.adoptPlainFiles(def.Fields))
	}
	var err error
	if s.Fields, err = s.adoptFields(def.Fields, 0); err != nil {
		return nil, err
	}
	if err := s.normalizeOptions(); err != nil {
		return nil, err
	}
	for _, step := range []func() error{
		s.adoptKeys, s.adoptBlobs, s.checkKeys, s.checkColumnNames, s.checkBuckets,
		s.normalizeDefaults, s.checkWritable, s.checkHousekeeping, s.checkCombinations,
	} {
		if err := s.Tolerate(step()); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// adoptFields copies the columns or a ROW's fields, and numbers them.
func (s *Schema) adoptFields(fields []types.Field, depth int) ([]types.Field, error) {
	if len(fields) == 0 {
		return nil, fault.Invalidf("a table or a ROW needs at least one column")
	}
	fields = slices.Clone(fields)
	seen := make(map[string]bool, len(fields))
	for i := range fields {
		f := &fields[i]
		switch {
		case strings.TrimFunc(f.Name, isJavaSpace) == "" || !utf8.ValidString(f.Name):
			return nil, fault.Invalidf("%q cannot be a column's name", f.Name)
		case seen[f.Name]:
			return nil, fault.Invalidf("column %q is defined twice", f.Name)
		case s.HighestFieldID+1 == MaxFields:
			return nil, fault.New(fault.Limit, "a table may have at most %d columns and ROW fields", MaxFields)
		}
		seen[f.Name] = true
		s.HighestFieldID++
		f.ID = s.HighestFieldID
		var err error
		if f.Type, err = s.adoptType(f.Name, f.Type, depth); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func (s *Schema) adoptType(column string, t *types.Type, depth int) (*types.Type, error) {
	if depth > MaxTypeDepth {
		return nil, fault.New(fault.Limit, "column %q: types may nest at most %d deep", column, MaxTypeDepth)
	}
	if t.Kind == types.Null {
		return nil, fault.Invalidf("column %q has no type; cast its NULL to one", column)
	}
	if t.Kind == types.Multiset && !s.Foreign {
		return nil, fault.New(fault.Unsupported,
			"a new MULTISET column (%q) is not supported, because pypaimon cannot read one; use a MAP to INT", column)
	}
	err := checkTypeParameters(t)
	if err != nil {
		return nil, fault.Invalidf("column %q: %w", column, err)
	}
	adopted := *t
	if t.Kind == types.Row {
		adopted.Fields, err = s.adoptFields(t.Fields, depth+1)
		return &adopted, err
	}
	adopted.Fields = slices.Clone(t.Fields)
	for i := 0; i < len(t.Fields) && err == nil; i++ {
		adopted.Fields[i].Type, err = s.adoptType(column, t.Fields[i].Type, depth+1)
	}
	return &adopted, err
}

// normalizeOptions stores known options in the one spelling that every engine
// parses.
func (s *Schema) normalizeOptions() error {
	for _, key := range s.Options.keys() {
		value, err := s.normalOption(key, s.Options[key])
		if err != nil {
			return err
		}
		s.Options[key] = value
	}
	// By default Java names a date's partition by its number, where pypaimon does not look.
	s.Options.setIfAbsent("partition.legacy-name", "false")
	return nil
}

// resolve returns the columns' own spelling of names.
func (s *Schema) resolve(role string, names []string) ([]string, error) {
	var resolved []string
	for _, name := range names {
		i := s.indexOf(name)
		if i < 0 {
			i = slices.IndexFunc(s.Fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
		}
		if i < 0 {
			return nil, fault.Invalidf("%s column %q not found%s", role, name, fault.Suggest(name, types.Names(s.Fields)))
		}
		if slices.Contains(resolved, s.Fields[i].Name) {
			return nil, fault.Invalidf("%s names column %q twice", role, name)
		}
		resolved = append(resolved, s.Fields[i].Name)
	}
	return resolved, nil
}

// adoptKey takes a key from its clause or, as Spark passes it, from an option.
func (s *Schema) adoptKey(role, option string, names []string) ([]string, error) {
	if list, ok := s.Options[option]; ok {
		if len(names) > 0 {
			return nil, fault.Invalidf("the %s is given both as a clause and as the option '%s'", role, option)
		}
		names = splitList(list)
		delete(s.Options, option)
	}
	return s.resolve(role, names)
}

func (s *Schema) adoptKeys() (err error) {
	if s.PrimaryKeys, err = s.adoptKey("primary key", "primary-key", s.PrimaryKeys); err != nil {
		return err
	}
	if s.PartitionKeys, err = s.adoptKey("partition key", "partition", s.PartitionKeys); err != nil {
		return err
	}
	for _, name := range s.PrimaryKeys {
		f := &s.Fields[s.indexOf(name)]
		f.Type = f.Type.WithNotNull(true)
	}
	bucketKeys, err := s.adoptKey("bucket-key", "bucket-key", nil)
	if bucketKeys != nil {
		s.Options["bucket-key"] = strings.Join(bucketKeys, ",")
	}
	return err
}
