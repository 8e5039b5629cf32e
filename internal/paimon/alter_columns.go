package paimon

import (
	"cmp"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// Place is where a field goes among its siblings. The zero Place is last.
type Place struct {
	First         bool
	Before, After string
}

// siblings are the columns, the fields of a ROW, or the one part of a collection that a
// path can name.
type siblings struct {
	fields []types.Field
	prefix string // the path to them, with a final dot
	inRow  bool   // fields can come and go
}

// find matches a name exactly, or else ignoring case.
func (s *siblings) find(name string) (int, error) {
	i := slices.IndexFunc(s.fields, func(f types.Field) bool { return f.Name == name })
	if i < 0 {
		i = slices.IndexFunc(s.fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
	}
	if i < 0 {
		return 0, fault.New(fault.NotFound, "column %q not found%s", s.prefix+name, fault.Suggest(name, types.Names(s.fields)))
	}
	return i, nil
}

// checkFree makes sure that no field but the one at self has a name, in any case.
func (s *siblings) checkFree(name string, self int) error {
	for i, f := range s.fields {
		if i != self && strings.EqualFold(f.Name, name) {
			return fault.New(fault.Exists, "column %q already exists", s.prefix+f.Name)
		}
	}
	return nil
}

func (s *siblings) insert(f types.Field, place Place) error {
	at := len(s.fields)
	if place.First {
		at = 0
	} else if place.After != "" {
		after, err := s.find(place.After)
		if err != nil {
			return err
		}
		at = after + 1
	} else if place.Before != "" {
		var err error
		if at, err = s.find(place.Before); err != nil {
			return err
		}
	}
	s.fields = slices.Insert(s.fields, at, f)
	return nil
}

// descend lets change alter a copy of the siblings among which path ends.
func (s *siblings) descend(path []string, change func(*siblings) error) error {
	if len(path) == 1 {
		return change(s)
	}
	i, err := s.find(path[0])
	if err != nil {
		return err
	}
	f := &s.fields[i]
	t := *f.Type
	if !t.IsNested() || t.IsVariant() || t.IsVector() || t.Kind == types.Multiset {
		return fault.Invalidf("column %q is of type %s, which has no fields to alter", s.prefix+f.Name, t.Name())
	}
	fixed := types.Bit(t.Kind == types.Map) // a map's key
	inner := siblings{slices.Clone(t.Fields[fixed:]), s.prefix + f.Name + ".", t.Kind == types.Row}
	err = inner.descend(path[1:], change)
	t.Fields = slices.Concat(t.Fields[:fixed], inner.fields)
	f.Type = &t
	return err
}

func (d *Draft) among(path []string, change func(*siblings) error) error {
	columns := siblings{fields: slices.Clone(d.Fields), inRow: true}
	err := columns.descend(path, change)
	if err == nil {
		d.Fields = columns.fields
	}
	return err
}

// edit is among for a field that exists.
func (d *Draft) edit(path []string, change func(s *siblings, i int) error) error {
	return d.among(path, func(s *siblings) error {
		i, err := s.find(path[len(path)-1])
		if err != nil {
			return err
		}
		return change(s, i)
	})
}

func (s *siblings) checkInRow() error {
	if !s.inRow {
		return fault.Invalidf("column %q is not a ROW", strings.TrimSuffix(s.prefix, "."))
	}
	return nil
}

// The roles that keep a column from some changes.
const (
	primaryRole   = "a primary-key column"
	partitionRole = "a partition column"
	bucketRole    = "a bucket-key column"
	indexRole     = "a column with a primary-key index"
	blobRole      = "a BLOB column"
)

// checkRoles refuses to do something to a column that has one of the roles.
func (d *Draft) checkRoles(s *siblings, i int, done string, roles ...string) error {
	f := s.fields[i]
	has := map[string]bool{
		primaryRole: slices.Contains(d.PrimaryKeys, f.Name), partitionRole: slices.Contains(d.PartitionKeys, f.Name),
		bucketRole: slices.Contains(d.bucketKeys(), f.Name), blobRole: f.Type.Find(types.Blob) != nil,
	}
	for key, value := range d.Options {
		if isKeyIndexOption(key) && slices.Contains(splitList(value), f.Name) {
			has[indexRole] = true
		}
	}
	for _, role := range roles {
		if has[role] && s.prefix == "" {
			return fault.Invalidf("%q is %s, and cannot be %s", f.Name, role, done)
		}
	}
	return nil
}

// adoptNew numbers a field that old rows lack.
func (d *Draft) adoptNew(prefix string, f types.Field) (types.Field, error) {
	if f.Type.NotNull {
		return f, fault.Invalidf("the new column %q cannot be NOT NULL, as older rows have no value for it", prefix+f.Name)
	}
	adopted, err := d.adoptFields([]types.Field{f}, strings.Count(prefix, "."))
	if err != nil {
		return f, err
	}
	return adopted[0], nil
}

// AddColumn adds a column or a ROW's field.
func (d *Draft) AddColumn(path []string, t *types.Type, comment string, place Place) error {
	f := types.Field{Name: path[len(path)-1], Type: t, Comment: comment}
	if err := d.Options.applyBlobDirective(&f); err != nil {
		return err
	}
	return d.among(path, func(s *siblings) error {
		f, err := d.adoptNew(s.prefix, f)
		if err = cmp.Or(s.checkInRow(), s.checkFree(f.Name, -1), err); err != nil {
			return err
		}
		at := slices.IndexFunc(s.fields, func(f types.Field) bool { return slices.Contains(d.PartitionKeys, f.Name) })
		if place == (Place{}) && s.prefix == "" && at >= 0 && d.Options.isOn("add-column-before-partition", false) {
			s.fields = slices.Insert(s.fields, at, f)
			return nil
		}
		return s.insert(f, place)
	})
}

// DropColumn removes a column or a ROW's field.
func (d *Draft) DropColumn(path []string) error {
	return d.edit(path, func(s *siblings, i int) error {
		name := s.fields[i].Name
		if err := cmp.Or(s.checkInRow(), d.checkRoles(s, i, "dropped", primaryRole, partitionRole, bucketRole, indexRole)); err != nil {
			return err
		}
		if len(s.fields) == 1 {
			return fault.Invalidf("%q cannot be dropped: a table or a ROW needs at least one column", s.prefix+name)
		}
		if s.fields = slices.Delete(s.fields, i, i+1); s.prefix != "" {
			return nil
		}
		delete(d.Defaults, name)
		return d.Options.dropColumn(name)
	})
}

// RenameColumn renames a column, in the options too, or a ROW's field.
func (d *Draft) RenameColumn(path []string, to string) error {
	return d.edit(path, func(s *siblings, i int) error {
		from := s.fields[i].Name
		if IsBlank(to) {
			return fault.Invalidf("%q cannot be a column's name", to)
		}
		if err := cmp.Or(s.checkInRow(), d.checkRoles(s, i, "renamed", partitionRole, indexRole, blobRole), s.checkFree(to, i)); err != nil {
			return err
		}
		if s.fields[i].Name = to; s.prefix != "" {
			return nil
		}
		if key := slices.Index(d.PrimaryKeys, from); key >= 0 {
			d.PrimaryKeys[key] = to
		}
		if value, ok := d.Defaults[from]; ok {
			delete(d.Defaults, from)
			d.Defaults[to] = value
		}
		return d.Options.renameColumn(from, to)
	})
}

// MoveColumn moves a column or a ROW's field.
func (d *Draft) MoveColumn(path []string, place Place) error {
	return d.edit(path, func(s *siblings, i int) error {
		f := s.fields[i]
		if after, err := s.find(cmp.Or(place.After, place.Before)); err == nil && after == i {
			return fault.Invalidf("column %q cannot come after itself", s.prefix+f.Name)
		}
		s.fields = slices.Delete(s.fields, i, i+1)
		return cmp.Or(s.checkInRow(), s.insert(f, place))
	})
}

// SetColumnComment sets the comment of a column or a ROW's field.
func (d *Draft) SetColumnComment(path []string, comment string) error {
	return d.edit(path, func(s *siblings, i int) error {
		s.fields[i].Comment = comment
		if mode, err := cutBlobDirective(&s.fields[i]); mode != NoBlobs || err != nil {
			return fault.Invalidf("a comment cannot change the type of column %q", s.prefix+s.fields[i].Name)
		}
		return s.checkInRow()
	})
}

// SetDefault sets a column's default, or removes it if text is nil.
func (d *Draft) SetDefault(path []string, text *string) error {
	if len(path) > 1 {
		return fault.Unsupportedf("a default value inside a column (%q)", strings.Join(path, "."))
	}
	return d.edit(path, func(s *siblings, i int) error {
		if text == nil {
			delete(d.Defaults, s.fields[i].Name)
			return nil
		}
		d.Defaults[s.fields[i].Name] = *text
		return d.normalizeDefault(s.fields[i])
	})
}

func (d *Draft) normalizeDefault(column types.Field) error {
	alone := Schema{Fields: []types.Field{column}, Defaults: d.Defaults}
	return alone.normalizeDefaults()
}

// SetNotNull says whether a column or a part of one may be NULL.
func (d *Draft) SetNotNull(path []string, notNull bool) error {
	return d.edit(path, func(s *siblings, i int) error { return d.retype(s, i, s.fields[i].Type.WithNotNull(notNull)) })
}

// SetType changes the type of a column or of a part of one. Unless withNulls is set,
// whether it may be NULL stays as it is.
func (d *Draft) SetType(path []string, to *types.Type, withNulls bool) error {
	return d.edit(path, func(s *siblings, i int) error {
		// As in CREATE TABLE, a key is NOT NULL without saying so.
		if f := s.fields[i]; !withNulls || s.prefix == "" && slices.Contains(d.PrimaryKeys, f.Name) {
			return d.retype(s, i, to.WithNotNull(f.Type.NotNull))
		}
		return d.retype(s, i, to)
	})
}

func (d *Draft) retype(s *siblings, i int, to *types.Type) (err error) {
	f := &s.fields[i]
	switch {
	case !f.Type.Equal(to):
		err = d.checkRoles(s, i, "given another type", primaryRole, partitionRole, bucketRole, indexRole, blobRole)
	case f.Type.NotNull && !to.NotNull:
		err = d.checkRoles(s, i, "made nullable", primaryRole)
	}
	if err == nil {
		f.Type, err = d.evolved(s.prefix+f.Name, f.Type, to)
	}
	if err != nil || s.prefix != "" {
		return err
	}
	return d.normalizeDefault(*f)
}
