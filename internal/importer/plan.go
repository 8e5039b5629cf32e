package importer

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// plan says what becomes of the files' columns.
type plan struct {
	columns                 []column // those that are stored
	primaryKey, partitionBy []string
	byPosition              bool
}

type column struct {
	types.Field             // as it is stored
	place       int         // among the files' own columns, and then the keys of their folders
	original    string      // its name there
	read        *types.Type // what it is read as
	inFolder    bool        // its value is in the name of a folder
	required    bool
}

func (p *plan) fields() []types.Field {
	fields := make([]types.Field, len(p.columns))
	for i, c := range p.columns {
		fields[i] = c.Field
	}
	return fields
}

// reads returns the columns to take from within the files.
func (p *plan) reads() (fields []types.Field) {
	for _, c := range p.columns {
		if !c.inFolder {
			fields = append(fields, types.Field{ID: c.place, Name: c.original, Type: c.read})
		}
	}
	return fields
}

// find returns the place of a name, or -1. An exact match goes before one of another case or padding.
func find(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(strings.TrimSpace(other), strings.TrimSpace(name)) })
}

// findColumn takes the name that a column has been given, or else the one that it came with.
func (p *plan) findColumn(flag, name string) (*column, error) {
	names := types.Names(p.fields())
	for _, c := range p.columns {
		names = append(names, c.original)
	}
	for _, among := range [][]string{names[:len(p.columns)], names[len(p.columns):]} {
		if i := find(among, name); i >= 0 {
			return &p.columns[i], nil
		}
	}
	return nil, fault.Invalidf("%s names %q, which is not among the columns %.300q%s", flag, name, names[:len(p.columns)], fault.Suggest(name, names))
}

func (j *job) plan(ctx context.Context) (*plan, error) {
	names, err := j.source.names(ctx)
	if err != nil {
		return nil, err
	}
	p := &plan{}
	for i, name := range names {
		p.columns = append(p.columns, column{Field: types.Field{Name: name}, place: i, original: name})
	}
	for _, key := range j.inputs.folderKeys() {
		if find(names, key) < 0 {
			p.columns = append(p.columns, column{Field: types.Field{Name: key}, place: len(p.columns), original: key, inFolder: true})
		}
	}
	steps := []func(*plan) error{j.rename, j.retype, j.chooseKeys}
	if j.target != nil {
		steps = []func(*plan) error{j.rename, j.matchTarget}
	}
	for _, step := range steps {
		if err := step(p); err != nil {
			return nil, err
		}
	}
	if err := j.settle(p, len(names)); err != nil || j.target != nil {
		return p, err
	}
	return p, j.checkDefinition(p)
}

func (j *job) rename(p *plan) error {
	if len(j.Names) > 0 && len(j.Names) != len(p.columns) {
		return fault.Invalidf("--names has %s for the columns %.300q", count(int64(len(j.Names)), "name"), types.Names(p.fields()))
	}
	for i, name := range j.Names {
		p.columns[i].Name = strings.TrimSpace(name)
	}
	renamed := map[*column]string{} // all at once, so that two can swap
	for _, a := range j.Renames {
		c, err := p.findColumn("--rename", a.Column)
		if err != nil {
			return err
		}
		renamed[c] = strings.TrimSpace(a.Value)
	}
	for c, name := range renamed {
		c.Name = name
	}
	for _, name := range j.Excluded {
		c, err := p.findColumn("--exclude", name)
		if err != nil {
			return err
		}
		place := c.place
		p.columns = slices.DeleteFunc(p.columns, func(c column) bool { return c.place == place })
	}
	if len(p.columns) == 0 {
		return fault.Invalidf("--exclude leaves no column")
	}
	return nil
}

var notNull = regexp.MustCompile(`(?i)\sNOT\s+NULL\s*$`)

func (j *job) retype(p *plan) error {
	for _, a := range j.Types {
		c, err := p.findColumn("--type", a.Column)
		if err != nil {
			return err
		}
		if c.Type, err = engine.ParseColumnType(notNull.ReplaceAllString(a.Value, "")); err != nil {
			return fmt.Errorf("--type %s=%s: %w", a.Column, a.Value, err)
		}
		c.required = notNull.MatchString(a.Value)
		c.Type = c.Type.WithNotNull(c.required)
	}
	return nil
}

func (j *job) chooseKeys(p *plan) error {
	for _, name := range j.PrimaryKey {
		c, err := p.findColumn("--primary-key", name)
		if err != nil {
			return err
		}
		p.primaryKey, c.required = append(p.primaryKey, c.Name), true
	}
	for _, name := range j.PartitionBy {
		c, err := p.findColumn("--partition-by", name)
		if err != nil {
			return err
		}
		p.partitionBy = append(p.partitionBy, c.Name)
	}
	return nil
}

// matchTarget gives the columns the names and types that they have in the table.
func (j *job) matchTarget(p *plan) error {
	if len(j.Types) > 0 {
		return fault.Invalidf("--type describes a new table, but %s exists, and its own types apply", j.Table)
	}
	names := types.Names(j.target.fields)
	p.primaryKey, p.byPosition = j.target.primaryKey, len(p.columns) == len(names)
	for _, c := range p.columns { // as the columns of a file without a header are named
		p.byPosition = p.byPosition && c.Name == fmt.Sprint("column", c.place) && find(names, c.Name) < 0
	}
	taken := map[int]string{}
	for i := range p.columns {
		c, at := &p.columns[i], i
		if !p.byPosition {
			at = find(names, c.Name)
		}
		if at < 0 {
			return fault.Invalidf("table %s has no column %q%s; give --rename, --names or --exclude, or add it with ALTER TABLE",
				j.Table, c.Name, strings.TrimSuffix(fault.Suggest(c.Name, names), "?"))
		}
		if other, ok := taken[at]; ok {
			return fault.Invalidf("both %q and %q match the table's column %q; give --rename or --exclude", other, c.original, names[at])
		}
		c.Field, taken[at] = j.target.fields[at], c.original
		c.required = c.Type.NotNull && !j.target.hasDefault[c.Name]
	}
	for at, f := range j.target.fields {
		if _, ok := taken[at]; !ok && f.Type.NotNull && !j.target.hasDefault[f.Name] {
			return fault.Invalidf("table %s needs the column %q, which is not among %.300q", j.Table, f.Name, types.Names(p.fields()))
		}
	}
	return nil
}

// settle has the source say how each column is read, which gives a type to those that have none yet.
func (j *job) settle(p *plan, width int) error {
	wanted := slices.Repeat([]*types.Type{types.StringType}, width) // nothing can be wrong with an excluded one
	for _, c := range p.columns {
		if !c.inFolder {
			wanted[c.place] = c.Type
		}
	}
	read, err := j.source.settle(wanted)
	if err != nil {
		return err
	}
	for i := range p.columns {
		c := &p.columns[i]
		if c.inFolder {
			c.read = types.StringType
			if c.Type == nil {
				c.Type = j.inputs.folderType(c.original)
			}
		} else if c.read = read[c.place]; c.Type == nil {
			c.Type = c.read
		}
		if opaque := c.read.Find(types.Opaque); opaque != nil {
			return fault.Invalidf("column %q holds %s, which cannot be read; give --exclude", c.original, opaque.Spelling)
		}
		if c.read.Kind == types.Blob && c.Type.Kind != types.Blob {
			return fault.Invalidf("column %q must be a BLOB to hold files, not %s", c.Name, c.Type.Name())
		}
		if _, err := cast.LookupAssign(c.read, c.Type); err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
	}
	return nil
}
