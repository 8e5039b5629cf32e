package restserver

import (
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/rest"
)

func (c *call) alterTable() (any, error) {
	var in rest.AlterTable
	t, err := c.toChange(&in)
	if err != nil {
		return nil, err
	}
	return nil, about(rest.ResourceTable, t.Name, c.steward.Alter(c.ctx, t, func(d *paimon.Draft) error {
		for _, change := range in.Changes {
			if err := apply(d, change); err != nil {
				return about(rest.ResourceColumn, columnOf(change, err), err)
			}
		}
		return nil
	}))
}

// columnOf names the column that a change has failed on.
func columnOf(change rest.SchemaChange, err error) string {
	switch {
	case change.NewName != "" && fault.KindOf(err) == fault.Exists:
		return change.NewName
	case len(change.FieldNames) == 0 && change.Move != nil:
		return change.Move.FieldName
	}
	return strings.Join(change.FieldNames, ".")
}

func apply(d *paimon.Draft, change rest.SchemaChange) error {
	switch change.Action {
	case "setOption":
		if change.Key == "" || change.Value == nil {
			return fault.Invalidf("setOption needs a key and a value")
		}
		return d.SetOption(change.Key, *change.Value)
	case "removeOption":
		if _, ok := d.Options[change.Key]; !ok && change.Key != "comment" {
			return nil
		}
		return d.ResetOption(change.Key)
	case "updateComment":
		d.Comment = text(change.Comment)
		return nil
	case "dropPrimaryKey":
		return d.DropPrimaryKey()
	case "updateColumnPosition":
		place, err := placeOf(change.Move)
		if err != nil || change.Move == nil {
			return fault.Invalidf("updateColumnPosition needs a move that is FIRST, LAST, or BEFORE or AFTER a column")
		}
		return d.MoveColumn([]string{change.Move.FieldName}, place)
	}
	return applyToColumn(d, change)
}

func applyToColumn(d *paimon.Draft, change rest.SchemaChange) error {
	path := change.FieldNames
	if len(path) == 0 || len(path) > paimon.MaxTypeDepth {
		return fault.Invalidf("the change %q is unknown, or its fieldNames name no column", change.Action)
	}
	switch change.Action {
	case "addColumn":
		t, err := paimon.ParseType(change.DataType)
		if err != nil {
			return err
		}
		place, err := placeOf(change.Move)
		if err != nil {
			return err
		}
		return d.AddColumn(path, t, text(change.Comment), place)
	case "renameColumn":
		return d.RenameColumn(path, change.NewName)
	case "dropColumn":
		return d.DropColumn(path)
	case "updateColumnType":
		t, err := paimon.ParseType(change.NewDataType)
		if err != nil {
			return err
		}
		return d.SetType(path, t, !change.KeepNullability)
	case "updateColumnNullability":
		if change.NewNullability == nil {
			return fault.Invalidf("updateColumnNullability needs newNullability")
		}
		return d.SetNotNull(path, !*change.NewNullability)
	case "updateColumnComment":
		return d.SetColumnComment(path, text(change.NewComment))
	case "updateColumnDefaultValue":
		return d.SetDefault(path, change.NewDefaultValue)
	}
	return fault.Unsupportedf("the schema change %q", change.Action)
}

func placeOf(move *rest.Move) (paimon.Place, error) {
	switch {
	case move == nil || move.Type == "LAST":
		return paimon.Place{}, nil
	case move.Type == "FIRST":
		return paimon.Place{First: true}, nil
	case move.Type == "AFTER" && move.ReferenceFieldName != "":
		return paimon.Place{After: move.ReferenceFieldName}, nil
	case move.Type == "BEFORE" && move.ReferenceFieldName != "":
		return paimon.Place{Before: move.ReferenceFieldName}, nil
	}
	return paimon.Place{}, fault.Invalidf("a move is FIRST, LAST, or BEFORE or AFTER a column")
}
