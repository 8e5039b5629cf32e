package planner

import (
	"slices"
	"strconv"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
)

// item is an entry of a select list or of ORDER BY.
type item struct {
	plan.Result // its Column is set when the list is projected
	node        sql.Node
	expr        expr.Expr
	aggregated  bool // expr holds an aggregate call
	windowed    bool // expr holds a window function
}

func (it item) name() string { return it.Name }

// findItem returns the select item with a name, or nil.
func findItem(items []item, name sql.Ident) (*item, error) {
	found := matching(items, name.Name, item.name)
	if len(found) == 0 {
		return nil, nil
	}
	if slices.ContainsFunc(found, func(it item) bool { return !expr.Equal(it.expr, found[0].expr) }) {
		return nil, invalid(name, "%q is ambiguous: several select items have that name", name.Name)
	}
	return &found[0], nil
}

// itemByOrdinal returns the select item that e numbers, or nil if e is no integer.
func itemByOrdinal(items []item, e sql.Expr, clause string) (*item, error) {
	l, ok := e.(*sql.Literal)
	if !ok || l.Kind != sql.IntegerLiteral {
		return nil, nil
	}
	n, err := strconv.Atoi(l.Text)
	if err != nil || n < 1 || n > len(items) {
		return nil, invalid(e, "%s %s is not between 1 and %d, the number of select items", clause, l.Text, len(items))
	}
	return &items[n-1], nil
}

// selection is a SELECT while it is bound: a plan that grows upwards, and the
// expressions that are still to be evaluated above it.
type selection struct {
	*binder
	node      plan.Node
	scope     *scope
	group     *grouping
	windowing *windowing

	items   []item
	having  []item // at most one
	qualify []item // at most one
	keys    []item // of ORDER BY
	sort    []plan.SortKey
}

// selectFrom binds sel, and the ORDER BY of q, over its bound FROM clause.
func (b *binder) selectFrom(node plan.Node, from *scope, sel *sql.Select, q *sql.Query) (*plan.Output, error) {
	s := &selection{binder: b, node: node, scope: from, group: newGrouping(), windowing: &windowing{columns: columnSet{}}}
	for _, step := range []func(*sql.Select) error{
		s.windowing.define,
		s.selectList,
		s.where,
		func(sel *sql.Select) error { return b.groupBy(s.group, sel, from, s.items) },
		s.bindHaving,
		s.bindQualify,
		func(*sql.Select) error { return s.orderBy(q) },
		s.aggregate,
		s.window,
		s.distinct,
	} {
		if err := step(sel); err != nil {
			return nil, err
		}
	}
	return s.project(), nil
}

// clause returns a binder that knows the select items and allows aggregates and windows.
func (s *selection) clause(name string) *exprBinder {
	return &exprBinder{
		binder: s.binder, scope: s.scope, clause: name, aliases: s.items, grouping: s.group, windowing: s.windowing,
	}
}

func (s *selection) selectList(sel *sql.Select) error {
	for _, entry := range sel.Items {
		if err := s.selectItem(entry); err != nil {
			return err
		}
		if err := checkWidth(sel, "the select list", len(s.items)); err != nil {
			return err
		}
	}
	return nil
}

func (s *selection) selectItem(entry sql.SelectItem) error {
	if star, ok := entry.Expr.(*sql.Star); ok {
		columns, err := s.scope.expand(star)
		for _, c := range columns {
			s.items = append(s.items, item{Result: c.Result, node: star, expr: c.Column})
		}
		return err
	}
	e, err := s.clause("the select list").bind(entry.Expr)
	if err != nil {
		return err
	}
	it := item{Result: s.header(entry), node: entry.Expr, expr: e, aggregated: s.group.uses(e), windowed: s.windowing.uses(e)}
	if entry.Alias.Name != "" {
		it.Name = entry.Alias.Name
	}
	s.items = append(s.items, it)
	return nil
}

// header names an item that has no alias, and says which table it is from.
func (s *selection) header(entry sql.SelectItem) plan.Result {
	switch written := entry.Expr.(type) {
	case *sql.Column:
		if column, rest, _ := s.scope.find(written.Name); column != nil && len(rest) == 0 {
			return column.Result
		}
		return plan.Result{Name: written.Name[len(written.Name)-1].Name}
	case *sql.FieldAccess:
		return plan.Result{Name: written.Field.Name}
	}
	return plan.Result{Name: entry.Written}
}

func (s *selection) where(sel *sql.Select) error {
	if sel.Where == nil {
		return nil
	}
	clause := s.clause("WHERE")
	clause.grouping, clause.windowing = nil, nil
	condition, err := clause.condition(sel.Where)
	if err == nil {
		s.filter(condition)
	}
	return err
}

func (s *selection) filter(condition expr.Expr) {
	s.node = &plan.Filter{Unary: plan.Unary{Input: s.node}, Conjuncts: expr.Conjuncts(condition)}
}

func (s *selection) bindHaving(sel *sql.Select) error {
	if sel.Having == nil {
		return nil
	}
	clause := s.clause("HAVING")
	clause.windowing = nil
	clause.hidden = func(c *expr.Column) bool { return s.group.key(c) == nil }
	condition, err := clause.condition(sel.Having)
	s.having = []item{{node: sel.Having, expr: condition}}
	return err
}

func (s *selection) bindQualify(sel *sql.Select) error {
	if sel.Qualify == nil {
		return nil
	}
	condition, err := s.clause("QUALIFY").condition(sel.Qualify)
	s.qualify = []item{{node: sel.Qualify, expr: condition}}
	return err
}

func (s *selection) orderBy(q *sql.Query) error {
	if err := checkWidth(q, "ORDER BY", len(q.OrderBy)); err != nil {
		return err
	}
	for i := 0; q.OrderByAll != nil && i < len(s.items); i++ {
		if err := s.addSortKey(s.items[i], *q.OrderByAll); err != nil {
			return err
		}
	}
	for _, order := range q.OrderBy {
		e, err := s.sortKey(order.Expr)
		if err != nil {
			return err
		}
		if err := s.addSortKey(item{node: order.Expr, expr: e}, order); err != nil {
			return err
		}
	}
	return nil
}

// sortKey binds an ORDER BY item, where a bare name is a select item's before it
// is a column's.
func (s *selection) sortKey(e sql.Expr) (expr.Expr, error) {
	it, err := itemByOrdinal(s.items, e, "ORDER BY")
	if column, ok := e.(*sql.Column); ok && len(column.Name) == 1 {
		it, err = findItem(s.items, column.Name[0])
	}
	switch {
	case err != nil:
		return nil, err
	case it != nil:
		return it.expr, nil
	}
	return s.clause("ORDER BY").bind(e)
}

func (s *selection) addSortKey(key item, order sql.OrderItem) error {
	if holdsBlob(key.expr) {
		return unsupported(key.node, "ORDER BY on the BLOB %s", key.expr)
	}
	s.keys, s.sort = append(s.keys, key), append(s.sort, plan.SortKey{Order: orderOf(order)})
	return nil
}

func (s *selection) aggregate(sel *sql.Select) error {
	if len(s.group.Keys)+len(s.group.measures)+len(s.group.sets)+len(s.having) == 0 {
		return nil
	}
	if err := s.regroup(s.group, "column %q must be in GROUP BY or inside an aggregate"); err != nil {
		return err
	}
	if sel.Having != nil {
		s.filter(s.having[0].expr)
		s.having = nil
	}
	return nil
}

// window puts the windows on top of the plan, and then QUALIFY.
func (s *selection) window(sel *sql.Select) error {
	if sel.Qualify != nil && len(s.windowing.windows) == 0 {
		return invalid(sel.Qualify, "QUALIFY needs a window function")
	}
	for _, w := range s.windowing.windows {
		s.node = s.planWindow(w, s.node)
	}
	if sel.Qualify != nil {
		s.filter(s.qualify[0].expr)
	}
	s.windowing, s.qualify = &windowing{}, nil
	return nil
}

func (s *selection) distinct(sel *sql.Select) error {
	if !sel.Distinct {
		return nil
	}
	g := newGrouping()
	for _, it := range s.items {
		if err := s.addKey(g, it.node, "DISTINCT", it.expr); err != nil {
			return err
		}
	}
	return s.regroup(g, "with DISTINCT, ORDER BY needs %q in the select list")
}

// regroup puts g on top of the plan. lostFormat complains of a column that is
// needed above g and does not pass it.
func (s *selection) regroup(g *grouping, lostFormat string) (err error) {
	if s.node, err = s.planGrouping(g, s.node); err != nil {
		return err
	}
	move := func(node sql.Node, e *expr.Expr) {
		var lost *expr.Column
		if *e, lost = g.over(*e, s.windowing.columns); lost != nil && err == nil {
			err = invalid(node, lostFormat, lost.Name)
		}
	}
	for _, items := range [][]item{s.items, s.having, s.qualify, s.keys} {
		for i, it := range items {
			move(it.node, &items[i].expr)
		}
	}
	for _, w := range s.windowing.windows {
		for _, e := range w.Exprs() {
			move(w.node, e)
		}
	}
	return err
}

// project computes the select items and sort keys, and sorts.
func (s *selection) project() *plan.Output {
	p := s.newProjection(s.node)
	root := &plan.Output{Unary: plan.Unary{Input: &p.Project}}
	for _, it := range s.items {
		it.Column = p.add(it.Name, it.expr)
		root.Results = append(root.Results, it.Result)
	}
	for i, key := range s.keys {
		s.sort[i].Expr = p.add(key.expr.String(), key.expr)
	}
	if s.sort != nil {
		root.Input = &plan.Sort{Unary: root.Unary, Keys: s.sort}
	}
	return root
}
