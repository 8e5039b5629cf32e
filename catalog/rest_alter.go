package catalog

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/restclient"
	"github.com/flightd/flightd/internal/types"
)

// Alter implements paimon.Definer.
func (k *keeper) Alter(ctx context.Context, t *paimon.Table, d *paimon.Draft) error {
	changes, err := schemaChanges(d)
	if err != nil || len(changes) == 0 {
		return err
	}
	return k.change(ctx, restclient.Change{Path: tablePath(k.on(t.Branch)), Body: rest.AlterTable{Changes: changes}, Made: func() (bool, error) {
		now, err := t.NewestSchema(ctx)
		if err != nil || now.ID == d.Old.ID {
			return false, err
		}
		isLeft := func(c rest.SchemaChange) bool {
			_, has := now.Options[c.Key]
			return has && c.Action == "removeOption"
		}
		if !isLike(now, &d.Schema) || slices.ContainsFunc(changes, isLeft) {
			return false, fault.New(fault.Conflict, "another writer altered the table")
		}
		return true, nil
	}})
}

// isLike reports whether a catalog's schema is the wanted one, but for ids and added options.
func isLike(s, wanted *paimon.Schema) bool {
	for key, value := range wanted.Options {
		if s.Options[key] != value {
			return false
		}
	}
	return s.Comment == wanted.Comment && maps.Equal(s.Defaults, wanted.Defaults) && slices.Equal(s.PrimaryKeys, wanted.PrimaryKeys) &&
		slices.Equal(s.PartitionKeys, wanted.PartitionKeys) && sameFields(s.Fields, wanted.Fields)
}

func sameFields(a, b []types.Field) bool {
	return slices.EqualFunc(a, b, func(a, b types.Field) bool {
		return a.Name == b.Name && a.Comment == b.Comment && a.Type.NotNull == b.Type.NotNull && a.Type.Equal(b.Type) &&
			sameFields(a.Type.Fields, b.Type.Fields)
	})
}

// differences spells a draft as the protocol's changes. Fields are matched by id.
type differences struct {
	changes []rest.SchemaChange
	// implied is the old schema after the drops and renames, which change options by themselves.
	implied paimon.Draft
	err     error
}

func schemaChanges(d *paimon.Draft) ([]rest.SchemaChange, error) {
	x := differences{implied: paimon.Draft{Schema: *d.Old, Old: d.Old}}
	old := &x.implied.Schema
	old.Options, old.Defaults, old.PrimaryKeys = maps.Clone(old.Options), maps.Clone(old.Defaults), slices.Clone(old.PrimaryKeys)
	x.fields(nil, d.Old.Fields, d.Fields)
	for _, f := range d.Fields {
		was, had := old.Defaults[f.Name]
		if text, has := d.Defaults[f.Name]; has && (!had || text != was) {
			x.add(rest.SchemaChange{Action: "updateColumnDefaultValue", FieldNames: []string{f.Name}, NewDefaultValue: &text})
		} else if had && !has {
			x.add(rest.SchemaChange{Action: "updateColumnDefaultValue", FieldNames: []string{f.Name}})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(old.Options)) {
		if _, kept := d.Options[key]; !kept {
			x.add(rest.SchemaChange{Action: "removeOption", Key: key})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(d.Options)) {
		if was, had := old.Options[key]; !had || was != d.Options[key] {
			x.add(rest.SchemaChange{Action: "setOption", Key: key, Value: new(d.Options[key])})
		}
	}
	if d.Comment != old.Comment {
		x.add(rest.SchemaChange{Action: "updateComment", Comment: &d.Comment})
	}
	return x.changes, x.err
}

func (x *differences) add(change rest.SchemaChange) { x.changes = append(x.changes, change) }

func (x *differences) note(err error) {
	if x.err == nil {
		x.err = err
	}
}

func (x *differences) typeJSON(t *types.Type) json.RawMessage {
	data, err := paimon.MarshalType(t)
	x.note(err)
	return data
}

func indexByID(fields []types.Field, id int) int {
	return slices.IndexFunc(fields, func(f types.Field) bool { return f.ID == id })
}

func below(path []string, name string) []string { return append(slices.Clone(path), name) }

// fields changes the columns, or the fields of the ROW at a path.
func (x *differences) fields(path []string, old, wanted []types.Field) {
	var now []types.Field
	for _, f := range old {
		if indexByID(wanted, f.ID) >= 0 {
			now = append(now, f)
			continue
		}
		x.add(rest.SchemaChange{Action: "dropColumn", FieldNames: below(path, f.Name)})
		if path == nil {
			x.note(x.implied.DropColumn([]string{f.Name}))
		}
	}
	for _, f := range now { // a statement renames one field, so no two swap their names
		if to := wanted[indexByID(wanted, f.ID)].Name; to != f.Name {
			x.add(rest.SchemaChange{Action: "renameColumn", FieldNames: below(path, f.Name), NewName: to})
			if path == nil {
				x.note(x.implied.RenameColumn([]string{f.Name}, to))
			}
		}
	}
	for i, f := range wanted {
		move := &rest.Move{FieldName: f.Name, Type: "FIRST"}
		if i > 0 {
			move.Type, move.ReferenceFieldName = "AFTER", wanted[i-1].Name
		}
		at := indexByID(now, f.ID)
		if at < 0 {
			change := rest.SchemaChange{Action: "addColumn", FieldNames: below(path, f.Name), DataType: x.typeJSON(f.Type), Move: move}
			if f.Comment != "" {
				change.Comment = &f.Comment
			}
			x.add(change)
			now = slices.Insert(now, i, f)
			continue
		}
		x.field(below(path, f.Name), now[at], f)
		if at == i {
			continue
		}
		if path != nil {
			x.note(fault.Unsupportedf("moving a field of %q in a REST catalog", strings.Join(path, ".")))
		}
		x.add(rest.SchemaChange{Action: "updateColumnPosition", Move: move})
		now = slices.Insert(slices.Delete(now, at, at+1), i, f)
	}
}

func (x *differences) field(path []string, old, wanted types.Field) {
	from, to := old.Type, wanted.Type
	switch {
	case from.Kind == to.Kind && to.Kind == types.Row && !to.IsVariant():
		x.fields(path, from.Fields, to.Fields)
	case from.Kind == to.Kind && to.Kind == types.Map:
		x.field(below(path, "value"), from.Fields[1], to.Fields[1])
	case from.Kind == to.Kind && to.Kind == types.Array && !to.IsVector() && !from.IsVector():
		x.field(below(path, "element"), from.Fields[0], to.Fields[0])
	case !from.Equal(to):
		x.add(rest.SchemaChange{
			Action: "updateColumnType", FieldNames: path, NewDataType: x.typeJSON(to.WithNotNull(from.NotNull)), KeepNullability: true,
		})
	}
	if from.NotNull != to.NotNull {
		x.add(rest.SchemaChange{Action: "updateColumnNullability", FieldNames: path, NewNullability: new(!to.NotNull)})
	}
	if old.Comment != wanted.Comment {
		x.add(rest.SchemaChange{Action: "updateColumnComment", FieldNames: path, NewComment: &wanted.Comment})
	}
}
