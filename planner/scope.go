package planner

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// qualifierParts is the most names before a column's: catalog, database, table.
const qualifierParts = 3

// scope is the columns that a FROM clause makes visible.
type scope struct {
	columns []scopeColumn
}

type scopeColumn struct {
	plan.Result
	qualifier []string // an alias, or a table's full name, or nothing
	hidden    bool     // * leaves it out
}

// newScope shows columns under an alias, if there is one, else under qualifier.
func newScope(columns []plan.Result, qualifier []string, alias sql.Alias) (*scope, error) {
	if alias.Name.Name != "" {
		qualifier = []string{alias.Name.Name}
	}
	if len(alias.Columns) > len(columns) {
		return nil, invalid(alias.Name, "%q names %d columns, but its table has %d",
			alias.Name.Name, len(alias.Columns), len(columns))
	}
	s := &scope{}
	for i, column := range columns {
		if i < len(alias.Columns) {
			column.Name = alias.Columns[i].Name
		}
		s.columns = append(s.columns, scopeColumn{Result: column, qualifier: qualifier})
	}
	return s, nil
}

// addHidden gives the scope's one table columns that only their names select.
func (s *scope) addHidden(columns []plan.Result) {
	for _, column := range columns {
		s.columns = append(s.columns, scopeColumn{Result: column, qualifier: s.columns[0].qualifier, hidden: true})
	}
}

// matching returns the items that have exactly the name or, if none has, those
// that have it in another case.
func matching[T any](items []T, name string, nameOf func(T) string) []T {
	var exact, loose []T
	for _, item := range items {
		if candidate := nameOf(item); candidate == name {
			exact = append(exact, item)
		} else if strings.EqualFold(candidate, name) {
			loose = append(loose, item)
		}
	}
	if exact != nil {
		return exact
	}
	return loose
}

// findField returns the position of the field that a name means.
func findField(fields []types.Field, name sql.Ident) (int, error) {
	found := matching(fields, name.Name, func(f types.Field) string { return f.Name })
	switch len(found) {
	case 0:
		return 0, invalid(name, "column %q not found%s", name.Name, fault.Suggest(name.Name, types.Names(fields)))
	case 1:
		return slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == found[0].Name }), nil
	}
	return 0, invalid(name, "column %q is ambiguous", name.Name)
}

// under returns the columns whose qualifier ends with the given one.
func (s *scope) under(qualifier sql.Name) []scopeColumn {
	columns := s.columns
	for i, part := range qualifier {
		fromEnd := len(qualifier) - i
		columns = matching(columns, part.Name, func(c scopeColumn) string {
			if fromEnd > len(c.qualifier) {
				return ""
			}
			return c.qualifier[len(c.qualifier)-fromEnd]
		})
	}
	return columns
}

// find returns the column that a name starts with, or nil, and the field names
// that follow it. The reading with the longest qualifier wins.
func (s *scope) find(name sql.Name) (*scopeColumn, sql.Name, error) {
	for n := min(len(name)-1, qualifierParts); n >= 0; n-- {
		found := matching(s.under(name[:n]), name[n].Name, func(c scopeColumn) string { return c.Name })
		if len(found) > 1 {
			return nil, nil, invalid(name, "column %q is ambiguous", name[:n+1].String())
		}
		if len(found) == 1 {
			return &found[0], name[n+1:], found[0].checkReadable(name)
		}
	}
	return nil, nil, nil
}

func (c scopeColumn) checkReadable(use sql.Node) error {
	if opaque := c.Column.Type().Find(types.Opaque); opaque != nil {
		return unsupported(use, "reading column %q of type %s", c.Name, opaque.Name())
	}
	return nil
}

// notFound explains why find found nothing. others are more names to suggest.
func (s *scope) notFound(name sql.Name, others []string) error {
	for n := min(len(name)-1, qualifierParts); n >= 0; n-- {
		columns := s.under(name[:n])
		if n > 0 && len(columns) == 0 {
			continue
		}
		names := append(plan.Map(columns, func(c scopeColumn) string { return c.Name }), others...)
		if n == 0 && len(name) > 1 {
			return invalid(name, "table or column %q not found%s", name[0].Name,
				fault.Suggest(name[0].Name, append(s.tables(), names...)))
		}
		return invalid(name[n], "column %q not found%s", name[n].Name, fault.Suggest(name[n].Name, names))
	}
	panic("a name has no parts")
}

// tables lists the shortest name of each table.
func (s *scope) tables() []string {
	var names []string
	for _, c := range s.columns {
		if len(c.qualifier) > 0 {
			names = append(names, c.qualifier[len(c.qualifier)-1])
		}
	}
	return slices.Compact(names)
}

// expand returns the columns of * or t.*.
func (s *scope) expand(star *sql.Star) ([]scopeColumn, error) {
	columns := slices.DeleteFunc(slices.Clone(s.under(star.Table)), func(c scopeColumn) bool { return c.hidden })
	switch {
	case len(columns) == 0 && star.Table == nil:
		return nil, invalid(star, "* needs a FROM clause")
	case len(columns) == 0:
		return nil, invalid(star, "table %q is not in the FROM clause%s", star.Table.String(),
			fault.Suggest(star.Table.String(), s.tables()))
	}
	for _, c := range columns {
		if err := c.checkReadable(star); err != nil {
			return nil, err
		}
	}
	return columns, nil
}
