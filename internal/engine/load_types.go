package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/planner"
)

// TypesOption spells the columns of a Load's new table as a ROW, for the types that Arrow cannot name. It is not stored.
const TypesOption = "column-types"

func withTypes(def paimon.Definition, spelled string) (paimon.Definition, error) {
	row, err := ParseColumnType(spelled)
	if err != nil {
		return def, fmt.Errorf("option %q: %w", TypesOption, err)
	}
	if row.Kind != types.Row || !slices.Equal(types.Names(row.Fields), types.Names(def.Fields)) {
		return def, fault.Invalidf("option %q must be a ROW of the columns %.300q", TypesOption, types.Names(def.Fields))
	}
	def.Fields, def.Options = row.Fields, maps.Clone(def.Options)
	delete(def.Options, TypesOption)
	return def, nil
}

// ParseColumnType reads a type as CREATE TABLE does.
func ParseColumnType(text string) (*types.Type, error) {
	written, err := sql.ParseType(text)
	if err != nil {
		return nil, err
	}
	fields, err := planner.Columns([]sql.Field{{Type: written}})
	if err != nil {
		return nil, err
	}
	return fields[0].Type, nil
}
