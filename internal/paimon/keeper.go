package paimon

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// A Definer is a catalog that alone writes a table's schemas. Each method is about t's branch.
type Definer interface {
	// Schema returns the newest schema's id, or fails with fault.NotFound. For a table whose
	// directory holds no schemas, it also returns what the file would hold.
	Schema(ctx context.Context, t *Table) (id int64, fileless []byte, err error)
	// Alter makes the changes that lead from d.Old to d.Schema.
	Alter(ctx context.Context, t *Table, d *Draft) error
}

// A Keeper is a catalog that alone writes a table's snapshots, tags and branches, and says
// which snapshot is the newest. The others are read from the files that it writes. Each
// method is about t's branch.
type Keeper interface {
	// Latest returns the newest snapshot, or nil.
	Latest(ctx context.Context, t *Table) (*Snapshot, error)
	// Commit puts s, whose delta is given, on base, which is nil in an empty table. It fails
	// with fs.ErrExist if another writer came first. After ErrUnsure the commit may stand,
	// and after any other error it does not.
	Commit(ctx context.Context, t *Table, base, s *Snapshot, delta []*Entry) error
	// CreateTag fails with fault.Exists if there is one of that name.
	CreateTag(ctx context.Context, t *Table, name string, s *Snapshot, retained time.Duration) error
	DeleteTag(ctx context.Context, t *Table, name string) error
	// CreateBranch fails with fault.Exists if there is one of that name. tag may be empty.
	CreateBranch(ctx context.Context, t *Table, name, tag string) error
	DeleteBranch(ctx context.Context, t *Table) error
	FastForward(ctx context.Context, t *Table, from string) error
	// Rollback goes back to target, by way of a tag unless that is empty.
	Rollback(ctx context.Context, t *Table, target *Snapshot, tag string) error
}

// ErrUnsure is in the error of a change that a Keeper may or may not have made.
var ErrUnsure = errors.New("the catalog may or may not have made the change")

func (t *Table) keptLatest(ctx context.Context) (*Snapshot, error) {
	s, err := t.Keeper.Latest(ctx, t)
	if err == nil && s != nil {
		if err = s.check(); err != nil {
			err = damaged("the catalog's newest snapshot", err)
		}
	}
	if err != nil {
		return nil, t.wrap(err)
	}
	return s, nil
}

func (t *Table) keptSchema(ctx context.Context) (*Schema, error) {
	id, fileless, err := t.Definer.Schema(ctx, t)
	if err != nil {
		return nil, t.wrap(err)
	}
	if fileless != nil {
		schema, err := parseSchema(fileless)
		if err != nil {
			return nil, t.wrap(damaged("the catalog's schema", err))
		}
		return schema, nil
	}
	schema, err := t.readSchema(ctx, t.pinnedSchema(ctx, id))
	return schema, t.wrap(err)
}

// CommitKept is PublishSnapshot for a table with a Keeper, and fails as its Commit does.
func (t *Table) CommitKept(ctx context.Context, base, s *Snapshot, delta []*Entry) error {
	s.Version = snapshotVersion
	return t.wrap(t.Keeper.Commit(ctx, t, base, s, delta))
}

func (t *Table) createKeptTag(ctx context.Context, name string, s *Snapshot, retained time.Duration, replace bool) error {
	if replace {
		if _, err := t.Tag(ctx, name); err == nil {
			return t.errNotKept("replacing a tag")
		}
	}
	return t.wrap(t.Keeper.CreateTag(ctx, t, name, s, retained))
}

// rollBackKept names an expired target by its tag.
func (t *Table) rollBackKept(ctx context.Context, target *Snapshot, tags []*Tag) error {
	if s, err := t.Snapshot(ctx, target.ID); err != nil || !s.Is(target) {
		for _, tag := range tags {
			if tag.Is(target) {
				return t.wrap(t.Keeper.Rollback(ctx, t, target, tag.Name))
			}
		}
	}
	return t.wrap(t.Keeper.Rollback(ctx, t, target, ""))
}

func (t *Table) errNotKept(what string) error {
	return t.wrap(fault.Unsupportedf("%s in a REST catalog, whose protocol has no call for it,", what))
}

// MarshalType spells a type as a schema's file does.
func MarshalType(t *types.Type) ([]byte, error) { return json.Marshal(typeToJSON(t)) }

// MarshalFields spells the columns as a schema's file does.
func (s *Schema) MarshalFields() (json.RawMessage, error) {
	var file struct{ Fields json.RawMessage }
	data, err := s.marshal()
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	return file.Fields, err
}

// PartitionSpec spells a partition for a catalog, as Java does: as in its path, but unescaped.
func (t *Table) PartitionSpec(values []types.Value) map[string]string {
	spec, s := map[string]string{}, t.spellings()[0]
	for i, f := range t.Schema.PartitionFields() {
		spec[f.Name] = t.partitionText(f, values[i], s)
	}
	return spec
}
