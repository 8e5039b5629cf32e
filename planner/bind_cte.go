package planner

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
)

// cte is a query that WITH names. It is bound when it is first used.
type cte struct {
	sql.CTE
	previous  *cte // the one that was in sight before it
	enclosure *enclosure
	recursive bool // it is in sight of its own query

	binding       bool
	previousRound *round
	with          *plan.With
	results       []plan.Result
}

// withCTEs binds a query with its CTEs in sight. Each becomes a With, unless it is
// read in one place only.
func (b *binder) withCTEs(q *sql.Query) (*plan.Output, error) {
	outer := b.ctes
	defer func() { b.ctes = outer }()
	if err := checkWidth(q, "WITH", len(q.With)); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, written := range q.With {
		if seen[folded(written.Name.Name)] {
			return nil, invalid(written.Name, "WITH defines %q twice", written.Name.Name)
		}
		seen[folded(written.Name.Name)] = true
		b.ctes = &cte{CTE: written, previous: b.ctes, enclosure: b.enclosure, recursive: q.Recursive}
	}
	root, err := b.queryBody(q)
	if err != nil {
		return nil, err
	}
	readers := map[*plan.With][]*plan.Node{}
	findReaders := func(parent plan.Node) {
		for _, place := range parent.Inputs() {
			if reference, ok := (*place).(*plan.Reference); ok {
				readers[reference.With] = append(readers[reference.With], place)
			}
		}
	}
	eachNode(root, findReaders)
	for c := b.ctes; c != outer; c = c.previous { // a CTE is read only by later ones
		switch places := readers[c.with]; len(places) {
		case 0:
		case 1:
			project := &plan.Project{
				Unary: plan.Unary{Input: c.with.Definition}, Definitions: (*places[0]).(*plan.Reference).Definitions,
			}
			*places[0] = project
			eachNode(project, findReaders)
		default:
			// A query has a projection on top, so neither input is a reader itself.
			c.with.Body, root.Input = root.Input, c.with
			eachNode(c.with.Definition, findReaders)
		}
	}
	return root, nil
}

// findCTE returns the CTE that a table's name means, or nil.
func (b *binder) findCTE(name sql.Name) *cte {
	if len(name) > 1 {
		return nil
	}
	for c := b.ctes; c != nil; c = c.previous {
		if strings.EqualFold(c.Name.Name, name[0].Name) {
			return c
		}
	}
	return nil
}

func (b *binder) readCTE(c *cte, ref *sql.Table) (plan.Node, *scope, error) {
	switch {
	case hasVersionOrOptions(ref):
		return nil, nil, invalid(ref, "%q is a CTE, which has no versions or options", c.Name.Name)
	case c.binding && c.previousRound == nil:
		return nil, nil, invalid(ref, "%q can read itself only after the last UNION of its query", c.Name.Name)
	}
	var node plan.Node
	var results []plan.Result
	if c.binding {
		c.previousRound.read = true
		node, results = b.readWith(c.previousRound.with, c.previousRound.results)
	} else if c.with == nil {
		root, err := b.bindCTE(c)
		if err != nil {
			return nil, nil, err
		}
		if node, results = root.Input, root.Results; !isCheap(node) {
			c.with, c.results = &plan.With{Name: c.Name.Name, Definition: node}, results
		}
	}
	if c.with != nil {
		node, results = b.readWith(c.with, c.results)
	}
	s, err := newScope(results, []string{c.Name.Name}, ref.Alias)
	return node, s, err
}

// bindCTE binds c's query with the names that were in sight where it was written.
func (b *binder) bindCTE(c *cte) (*plan.Output, error) {
	ctes, enclosure := b.ctes, b.enclosure
	defer func() { b.ctes, b.enclosure, c.binding = ctes, enclosure, false }()
	if b.ctes, b.enclosure, c.binding = c.previous, c.enclosure, true; c.recursive {
		b.ctes = c
	}
	root, err := b.query(c.Query)
	if err != nil {
		return nil, err
	}
	return root, rename(root.Results, sql.Alias{Name: c.Name, Columns: c.Columns})
}

func (b *binder) readWith(with *plan.With, results []plan.Result) (*plan.Reference, []plan.Result) {
	results = slices.Clone(results)
	reference := b.reference(with, plan.Map(results, func(r plan.Result) *expr.Column { return r.Column }))
	for i, d := range reference.Definitions {
		results[i].Column = d.Column
	}
	return reference, results
}

// isCheap reports whether node only filters and projects a table. Each use of
// such a CTE gets its own scan, which its filters can prune.
func isCheap(node plan.Node) bool {
	switch node := node.(type) {
	case *plan.Project, *plan.Filter:
		return !anyExpr(node, expr.Volatile) && isCheap(*node.Inputs()[0])
	case *plan.Scan, *plan.Range:
		return true
	}
	return false
}
