package planner

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
)

// qualifierParts is the most names before a column's: catalog, database, table.
const qualifierParts = 3

// scope is the columns that a FROM clause makes visible.
type scope struct {
	columns    []scopeColumn
	subqueries map[subqueryKey]*expr.Call // that were bound in it

	// These are filled as they are needed, from the columns that they do not cover yet.
	byName           map[string][]int // positions, by folded name
	tableNames       map[string]bool  // folded qualifiers
	indexed, checked int
}

type scopeColumn struct {
	plan.Result
	qualifier []string // an alias, or a table's full name, or nothing
	hidden    bool     // * leaves it out
	// Of the two columns of a name in USING, the right one is shadowed: it needs its
	// table's name. Without a table's name the left one means merged, if that is set.
	shadowed bool
	merged   *expr.Column
}

// bare returns what c means without a table's name.
func (c scopeColumn) bare() scopeColumn {
	if c.merged != nil {
		c.Result = plan.Result{Name: c.Name, Column: c.merged}
	}
	return c
}

// folded is the same for names that differ only in case.
func folded(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// rename gives columns the names that an alias lists.
func rename(columns []plan.Result, alias sql.Alias) error {
	if len(alias.Columns) > len(columns) {
		return invalid(alias.Name, "%q names %d columns, but its table has %d",
			alias.Name.Name, len(alias.Columns), len(columns))
	}
	for i, name := range alias.Columns {
		c := columns[i].Column
		columns[i].Name, columns[i].Column = name.Name, expr.NewColumn(c.ID, name.Name, c.Type())
	}
	return nil
}

// newScope shows columns under an alias, if there is one, else under qualifier.
func newScope(columns []plan.Result, qualifier []string, alias sql.Alias) (*scope, error) {
	if alias.Name.Name != "" {
		qualifier = []string{alias.Name.Name}
	}
	columns = slices.Clone(columns)
	err := rename(columns, alias)
	return &scope{columns: plan.Map(columns, func(column plan.Result) scopeColumn {
		return scopeColumn{Result: column, qualifier: qualifier}
	})}, err
}

// extend adds the columns of the right side of a join.
func (s *scope) extend(join sql.Node, right *scope) error {
	if s.tableNames == nil {
		s.tableNames = map[string]bool{}
	}
	// A table's full name clashes with itself, and with an alias like its last part.
	keys := func(qualifier []string) (full, last string) {
		return folded(strings.Join(qualifier, "\x00")), folded(qualifier[len(qualifier)-1])
	}
	for _, qualifier := range qualifiers(s.columns[s.checked:]) {
		full, last := keys(qualifier)
		s.tableNames[full], s.tableNames["\x00"+last] = true, true
	}
	for _, qualifier := range qualifiers(right.columns) {
		if full, last := keys(qualifier); s.tableNames[full] || s.tableNames[last] || s.tableNames["\x00"+full] {
			return invalid(join, "the FROM clause names %q twice; give one an alias", qualifier[len(qualifier)-1])
		}
	}
	s.checked, s.columns = len(s.columns), append(s.columns, right.columns...)
	return nil
}

// qualifiers lists the names of the tables that have one.
func qualifiers(columns []scopeColumn) (names [][]string) {
	for i, c := range columns {
		if len(c.qualifier) > 0 && (i == 0 || !slices.Equal(c.qualifier, columns[i-1].qualifier)) {
			names = append(names, c.qualifier)
		}
	}
	return names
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
	return qualified(s.columns, qualifier, func(c scopeColumn) []string { return c.qualifier })
}

func qualified[T any](items []T, qualifier sql.Name, qualifierOf func(T) []string) []T {
	for i, part := range qualifier {
		fromEnd := len(qualifier) - i
		items = matching(items, part.Name, func(item T) string {
			if own := qualifierOf(item); fromEnd <= len(own) {
				return own[len(own)-fromEnd]
			}
			return ""
		})
	}
	return items
}

// named returns the positions of the columns that a name may mean.
func (s *scope) named(qualifier sql.Name, name string) []int {
	if s.byName == nil {
		s.byName = map[string][]int{}
	}
	for ; s.indexed < len(s.columns); s.indexed++ {
		key := folded(s.columns[s.indexed].Name)
		s.byName[key] = append(s.byName[key], s.indexed)
	}
	found := qualified(s.byName[folded(name)], qualifier, func(i int) []string { return s.columns[i].qualifier })
	if len(qualifier) == 0 {
		found = slices.DeleteFunc(slices.Clone(found), func(i int) bool { return s.columns[i].shadowed })
	}
	return matching(found, name, func(i int) string { return s.columns[i].Name })
}

// find returns the column that a name starts with, or nil, and the field names
// that follow it. The reading with the longest qualifier wins.
func (s *scope) find(name sql.Name) (*scopeColumn, sql.Name, error) {
	for n := min(len(name)-1, qualifierParts); n >= 0; n-- {
		found := s.named(name[:n], name[n].Name)
		if len(found) > 1 {
			return nil, nil, invalid(name, "column %q is ambiguous", name[:n+1].String())
		}
		if len(found) == 1 {
			column := s.columns[found[0]]
			if n == 0 {
				column = column.bare()
			}
			return &column, name[n+1:], column.checkReadable(name)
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
	return plan.Map(qualifiers(s.columns), func(qualifier []string) string { return qualifier[len(qualifier)-1] })
}

// expand returns the columns of * or t.*.
func (s *scope) expand(star *sql.Star) ([]scopeColumn, error) {
	columns := slices.DeleteFunc(slices.Clone(s.under(star.Table)), func(c scopeColumn) bool {
		return c.hidden || c.shadowed && star.Table == nil
	})
	if star.Table == nil {
		columns = plan.Map(columns, scopeColumn.bare)
	}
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
