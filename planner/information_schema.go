package planner

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/types"
)

// row is the values of one row.
type row = []types.Value

// informationTable is a table of information_schema. Its first columns are a
// catalog's name, a database's and, unless it lists databases, a table's.
type informationTable struct {
	fields []types.Field
	// rows returns the other columns of the rows about one table or view. What cannot
	// be read has no rows, or NULLs, so that it does not hide the others.
	rows func(ctx context.Context, c catalog.Catalog, database string, o catalog.Object) []row
}

var informationTables map[string]*informationTable

// The tables are made here because listing a view's columns refers to them.
func init() {
	informationTables = map[string]*informationTable{
		"schemata": {fields: textFields("catalog_name", "schema_name")},
		"tables":   {aboutTables(textFields("table_type")), tableRows},
		"views":    {aboutTables(textFields("view_definition", "check_option", "is_updatable")), viewRows},
		"columns": {aboutTables(
			textFields("column_name"), intFields("ordinal_position"), textFields("column_default", "is_nullable", "data_type"),
			intFields("character_maximum_length", "numeric_precision", "numeric_precision_radix", "numeric_scale"),
			intFields("datetime_precision"), textFields("column_comment"),
		), columnRows},
		"table_constraints": {aboutTables(constraintFields, textFields("constraint_type")), constraintRows},
		"key_column_usage": {
			aboutTables(constraintFields, textFields("column_name"), intFields("ordinal_position")), keyColumnRows,
		},
	}
}

var constraintFields = textFields("constraint_catalog", "constraint_schema", "constraint_name")

func aboutTables(fields ...[]types.Field) []types.Field {
	return append(textFields("table_catalog", "table_schema", "table_name"), slices.Concat(fields...)...)
}

func textFields(names ...string) []types.Field { return types.FieldsOf(types.StringType, names...) }

func intFields(names ...string) []types.Field { return types.FieldsOf(types.IntType, names...) }

func isInformationSchema(database string) bool {
	return strings.EqualFold(database, catalog.InformationSchema)
}

func findInformationTable(name string) (*informationTable, error) {
	if table := informationTables[strings.ToLower(name)]; table != nil {
		return table, nil
	}
	return nil, fault.New(fault.NotFound, "table %q not found; there are %s", catalog.InformationSchema+"."+name,
		strings.Join(slices.Sorted(maps.Keys(informationTables)), ", "))
}

func tableRows(_ context.Context, _ catalog.Catalog, _ string, o catalog.Object) []row {
	if o.IsView {
		return []row{{"VIEW"}}
	}
	return []row{{"BASE TABLE"}}
}

func viewRows(ctx context.Context, c catalog.Catalog, database string, o catalog.Object) []row {
	if !o.IsView {
		return nil
	}
	var definition types.Value
	if v, err := (Planner{Catalog: c}).StoredView(ctx, database, o.Name); err == nil {
		definition = v.Query
	}
	return []row{{definition, "NONE", "NO"}}
}

func columnRows(ctx context.Context, c catalog.Catalog, database string, o catalog.Object) (rows []row) {
	schema, err := Planner{Catalog: c}.Schema(ctx, database, o.Name)
	if err != nil {
		return nil
	}
	for i, f := range schema.Fields {
		nullable := "YES"
		if f.Type.NotNull {
			nullable = "NO"
		}
		rows = append(rows, slices.Concat(
			row{f.Name, int64(i + 1), types.TextOrNull(schema.Defaults[f.Name]), nullable, f.Type.Name()},
			typeSizes(f.Type), row{types.TextOrNull(f.Comment)}))
	}
	return rows
}

var precisionBits = map[types.Kind]int64{
	types.TinyInt: 8, types.SmallInt: 16, types.Int: 32, types.BigInt: 64, types.Float: 24, types.Double: 53,
}

// typeSizes returns a type's length, precision, radix, scale and precision of time.
func typeSizes(t *types.Type) row {
	switch {
	case (t.IsText() || t.IsBinary()) && t.Length > 0 && t.Length < types.MaxLength:
		return row{int64(t.Length), nil, nil, nil, nil}
	case t.Kind == types.Decimal:
		return row{nil, int64(t.Precision), int64(10), int64(t.Scale), nil}
	case t.IsInteger():
		return row{nil, precisionBits[t.Kind], int64(2), int64(0), nil}
	case precisionBits[t.Kind] > 0:
		return row{nil, precisionBits[t.Kind], int64(2), nil, nil}
	case t.IsTimestamp() || t.Kind == types.Time:
		return row{nil, nil, nil, nil, int64(t.Precision)}
	}
	return make(row, 5)
}

// primaryKey returns the full name of a table's constraint, and its columns.
func primaryKey(ctx context.Context, c catalog.Catalog, database string, o catalog.Object) (row, []string) {
	table, err := c.Table(ctx, database, o.Name)
	if err != nil {
		return nil, nil
	}
	return row{c.Name(), database, catalog.PrimaryKeyName(o.Name)}, table.Schema.PrimaryKeys
}

func constraintRows(ctx context.Context, c catalog.Catalog, database string, o catalog.Object) []row {
	if name, columns := primaryKey(ctx, c, database, o); len(columns) > 0 {
		return []row{append(name, "PRIMARY KEY")}
	}
	return nil
}

func keyColumnRows(ctx context.Context, c catalog.Catalog, database string, o catalog.Object) []row {
	name, columns := primaryKey(ctx, c, database, o)
	var position int64
	return plan.Map(columns, func(column string) row {
		position++
		return slices.Concat(name, row{column, position})
	})
}
