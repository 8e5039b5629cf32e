package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// showCreate gives the statement that makes the like of a table or a view. As in
// Spark, SHOW CREATE TABLE takes either.
func (s *Session) showCreate(tree *sql.ShowCreate) *Statement {
	return s.lines("statement", func(ctx context.Context, _ *vector.Batch) ([]string, error) {
		c, database, name, err := s.planner().TableName(tree.Name)
		if err != nil {
			return nil, err
		}
		if !tree.View {
			switch table, err := c.Table(ctx, database, name); {
			case err == nil && table.System != "":
				return nil, fault.Invalidf("%s is a system table, which no statement creates", table)
			case err == nil:
				return []string{spellTable(table)}, nil
			case !errors.Is(err, catalog.ErrView):
				return nil, err
			}
		}
		view, err := s.planner().In(c).StoredView(ctx, database, name)
		if err != nil {
			return nil, err
		}
		return []string{spellView(view)}, nil
	})
}

// fullName leaves out a catalog that is empty.
func fullName(catalog, database, name string) string {
	if catalog == "" {
		return sql.QuoteName(database, name)
	}
	return sql.QuoteName(catalog, database, name)
}

func spellView(v *paimon.View) string {
	text := "CREATE VIEW " + fullName(v.Catalog, v.Database, v.Name)
	if v.Columns != nil {
		text += " " + spellNames(v.Columns)
	}
	return text + spellComment(v.Comment) + " AS\n" + v.Query
}

func spellTable(t *paimon.Table) string {
	schema := t.Schema
	elements := plan.Map(schema.Fields, func(f types.Field) string {
		if value, ok := schema.Defaults[f.Name]; ok {
			if text, quoted := paimon.DefaultText(value); quoted {
				value = sql.QuoteText(text)
			}
			return spellField(f) + " DEFAULT " + value
		}
		return spellField(f)
	})
	if len(schema.PrimaryKeys) > 0 {
		elements = append(elements, "PRIMARY KEY "+spellNames(schema.PrimaryKeys)+" NOT ENFORCED")
	}
	text := "CREATE TABLE " + fullName(t.Catalog, t.Database, t.Name) + " " + spellBlock(elements) + spellComment(schema.Comment)
	if len(schema.PartitionKeys) > 0 {
		text += " PARTITIONED BY " + spellNames(schema.PartitionKeys)
	}
	if len(schema.Options) > 0 {
		text += " WITH " + spellBlock(plan.Map(slices.Sorted(maps.Keys(schema.Options)), func(key string) string {
			return sql.QuoteText(key) + " = " + sql.QuoteText(schema.Options[key])
		}))
	}
	return text
}

func spellField(f types.Field) string {
	return sql.QuoteName(f.Name) + " " + spellType(f.Type) + spellComment(f.Comment)
}

// spellType is t.String with the comments of a ROW's fields.
func spellType(t *types.Type) string {
	if !t.IsNested() || t.IsVariant() || t.IsVector() {
		return t.String()
	}
	parts := plan.Map(t.Fields, func(f types.Field) string {
		if t.Kind == types.Row {
			return spellField(f)
		}
		return spellType(f.Type)
	})
	if t.Kind == types.Multiset {
		parts = parts[:1] // without the count
	}
	text := fmt.Sprintf("%s<%s>", t.Kind, strings.Join(parts, ", "))
	if t.NotNull {
		text += " NOT NULL"
	}
	return text
}

func spellComment(comment string) string {
	if comment == "" {
		return ""
	}
	return " COMMENT " + sql.QuoteText(comment)
}

func spellNames(names []string) string {
	return "(" + strings.Join(plan.Map(names, func(name string) string { return sql.QuoteName(name) }), ", ") + ")"
}

func spellBlock(lines []string) string { return "(\n  " + strings.Join(lines, ",\n  ") + "\n)" }
