package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/evolve"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/formattable"
	"github.com/flightd/flightd/internal/iceberg"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/mergeread"
	"github.com/flightd/flightd/planner"
)

// storedTable loads a table, or a branch of one, for a statement that changes it. The
// session's options play no part: they are about reading.
func (s *Session) storedTable(ctx context.Context, name sql.Name) (*paimon.Table, error) {
	return s.findStored(ctx, name, catalog.Catalog.TableToChange)
}

func (s *Session) findStored(ctx context.Context, name sql.Name,
	find func(c catalog.Catalog, ctx context.Context, database, name string) (*paimon.Table, error)) (*paimon.Table, error) {
	c, database, base, err := s.planner().TableName(name)
	if err != nil {
		return nil, err
	}
	t, err := find(c, ctx, database, base)
	switch {
	case err != nil:
		return nil, err
	case t.System != "":
		return nil, fault.Invalidf("%s is a system table, not a table", t)
	case t.Branch != "" && !strings.Contains(base, "$"):
		return nil, fault.Unsupportedf("changing a table whose option 'branch' points elsewhere (%s)", t)
	}
	return t, nil
}

func (s *Session) dropPartitions(ctx context.Context, t *paimon.Table, tree *sql.DropPartitions) (err error) {
	specs := make([]map[string]types.Value, len(tree.Specs))
	for i, spec := range tree.Specs {
		if specs[i], err = s.planner().Partition(ctx, t, spec); err != nil {
			return err
		}
	}
	return s.engine.writer.DropPartitions(ctx, t, specs, tree.IfExists)
}

func (s *Session) alterTable(ctx context.Context, tree *sql.AlterTable) error {
	if tree.RenameTo != nil {
		return s.renameTable(ctx, tree)
	}
	t, err := s.storedTable(ctx, tree.Name)
	switch {
	case err != nil:
		return unlessMissing(tree.IfExists, err)
	case tree.Partitions != nil:
		return s.dropPartitions(ctx, t, tree.Partitions)
	case tree.Tag != nil:
		return s.changeTag(ctx, t, tree.Tag)
	}
	return s.alterSchema(ctx, t, func(d *paimon.Draft) error {
		for _, change := range tree.Changes {
			if err := apply(d, change); err != nil {
				return err
			}
		}
		return nil
	})
}

// alterSchema publishes what change makes of the schema, if the table stays sound.
func (s *Session) alterSchema(ctx context.Context, t *paimon.Table, change func(*paimon.Draft) error) error {
	return s.engine.writer.Exclusively(ctx, t, func() error {
		defer iceberg.Refresh(ctx, t)
		return t.Alter(ctx, func(d *paimon.Draft) error {
			if err := change(d); err != nil {
				return err
			}
			if err := d.Validate(); err != nil {
				return err
			}
			if d.Old.Options.IsFormatTable() {
				return formattable.CheckChange(d.Old, &d.Schema)
			}
			return cmp.Or(checkOldFiles(ctx, t, d), d.Tolerate(checkMerging(d)), iceberg.CheckAlteration(ctx, t, d))
		})
	})
}

func apply(d *paimon.Draft, c sql.Change) error {
	path, place := c.Column.Parts(), paimon.Place{First: c.First, After: c.After}
	var t *types.Type
	if c.Type != nil {
		fields, err := planner.Columns([]sql.Field{{Type: c.Type}})
		if err != nil {
			return err
		}
		t = fields[0].Type
	}
	switch c.Kind {
	case sql.AddColumn:
		return unlessExists(c.Lenient, d.AddColumn(path, t, c.Text, place))
	case sql.DropColumn:
		return unlessMissing(c.Lenient, d.DropColumn(path))
	case sql.RenameColumn:
		return d.RenameColumn(path, c.Text)
	case sql.ModifyColumn, sql.SetType:
		return d.SetType(path, t, c.Kind == sql.ModifyColumn)
	case sql.SetNotNull, sql.DropNotNull:
		return d.SetNotNull(path, c.Kind == sql.SetNotNull)
	case sql.SetDefault:
		return d.SetDefault(path, storedDefault(c.Value))
	case sql.SetColumnComment:
		return d.SetColumnComment(path, c.Text)
	case sql.MoveColumn:
		return d.MoveColumn(path, place)
	case sql.SetOption:
		return d.SetOption(c.Text, c.Option)
	case sql.ResetOption:
		return d.ResetOption(c.Text)
	}
	d.Comment = c.Text
	return nil
}

// storedDefault spells a literal as Spark stores it. Java takes off the outer quotes and
// knows no escapes.
func storedDefault(value *sql.Literal) *string {
	switch {
	case value == nil:
		return nil
	case value.Kind == sql.StringLiteral:
		return new("'" + value.Text + "'")
	}
	return &value.Text
}

// checkOldFiles makes sure that files of every earlier schema can be read as the new
// types. A file is cast in one step, however many changes lie between.
func checkOldFiles(ctx context.Context, t *paimon.Table, d *paimon.Draft) error {
	typeIn := func(s *paimon.Schema, id int) *types.Type {
		if i := slices.IndexFunc(s.Fields, func(f types.Field) bool { return f.ID == id }); i >= 0 {
			return s.Fields[i].Type
		}
		return nil
	}
	retyped := slices.DeleteFunc(slices.Clone(d.Fields), func(f types.Field) bool {
		old := typeIn(d.Old, f.ID)
		return old == nil || old.Equal(f.Type)
	})
	if len(retyped) == 0 || !d.HasData {
		return nil
	}
	schemas, err := t.Schemas(ctx)
	for _, schema := range schemas {
		for _, f := range retyped {
			if old := typeIn(schema, f.ID); old != nil {
				if _, err := evolve.New(old, f.Type); err != nil {
					return fmt.Errorf("column %q, as schema %d stores it: %w", f.Name, schema.ID, err)
				}
			}
		}
	}
	return err
}

// checkMerging refuses a change after which the versions of a key could not be merged.
func checkMerging(d *paimon.Draft) error {
	if len(d.PrimaryKeys) == 0 {
		return nil
	}
	was := mergeread.CheckFunctions(d.Old)
	if err := mergeread.CheckFunctions(&d.Schema); err != nil && (was == nil || was.Error() != err.Error()) {
		return err
	}
	return nil
}
