package planner

import (
	"context"
	"fmt"
	"time"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// MaxColumns is the most items in a select list, after * is expanded, and in a
// GROUP BY or ORDER BY.
const MaxColumns = 10_000

// MaxTables is the most tables and queries in a statement, counting each time that
// a view or a CTE is expanded.
const MaxTables = 4096

// Planner plans statements as one session sees them.
type Planner struct {
	Catalog  catalog.Catalog
	Database string                       // of names that give none
	Options  map[string]string            // from SET, for every table
	Queries  QueryLister                  // may be nil
	BlobURL  func(blob.Descriptor) string // makes the user's URLs; may be nil
}

// Describe binds a query or a statement that writes rows, without values for its parameters.
// It returns a query's columns, and a type for each parameter.
func (p Planner) Describe(ctx context.Context, stmt sql.Statement, params int) ([]plan.Result, []*types.Type, error) {
	b := p.newBinder(ctx, nil)
	b.inferred = make([]*types.Type, params)
	results, err := b.describe(stmt)
	if fault.KindOf(err) == fault.Invalid && params > 0 {
		// A parameter without a context was taken as text, but its value may be of a type that fits.
		again := p.newBinder(ctx, nil)
		again.inferred, again.untypedAsNull = b.inferred, true
		if results, err := again.describe(stmt); err == nil {
			return results, plan.Map(b.inferred, paramType), nil
		}
	}
	if err != nil {
		return nil, nil, err
	}
	return results, plan.Map(b.inferred, paramType), nil
}

func (b *binder) describe(stmt sql.Statement) (_ []plan.Result, err error) {
	switch stmt := stmt.(type) {
	case *sql.Query:
		root, err := b.result(stmt)
		if err != nil {
			return nil, err
		}
		return root.Results, nil
	case *sql.Insert:
		target, err := b.target(stmt)
		if err == nil {
			_, err = b.insert(target, stmt.Source)
		}
		return nil, err
	case *sql.Truncate:
		_, err = b.truncation(stmt)
	case sql.Modification:
		err = b.describeModification(stmt)
	}
	return nil, err
}

// Query plans a query for each row of params in turn, or for none if it is nil.
func (p Planner) Query(ctx context.Context, q *sql.Query, params *vector.Batch) (*plan.Output, error) {
	b := p.newBinder(ctx, params)
	root, err := b.result(q)
	if err != nil {
		return nil, err
	}
	root.Basis = b.basis()
	return root, b.optimise(root)
}

// binder binds one statement.
type binder struct {
	Planner
	ctx   context.Context
	began time.Time

	params        *vector.Batch
	paramRow      int
	paramColumns  []*expr.Column // if set, what parameters stand for
	inferred      []*types.Type  // if set, parameters have no values and get types
	untypedAsNull bool           // those that are text, or have no type yet, stand for NULL

	subject    *subject       // the table that the statement changes, or nil
	references *blob.Resolver // of the descriptors that it gives; nil until the first

	lastID      expr.ColumnID
	relations   map[relationKey]*relation
	views       views
	unfilled    map[*vector.Batch]*catalogInformation // by the empty rows that stand in
	descriptors columnSet                             // BLOB columns under blob-as-descriptor
	pointers    map[expr.ColumnID]paimon.BlobMode     // the columns that hold stored descriptors or views
	homes       map[expr.ColumnID]catalog.Catalog     // in which their views name tables
	viewHomes   []catalog.Catalog                     // those of all the statement's blob views

	follows    bool // paimon_follow has been bound
	isResult   bool // the plan's rows go to a client
	tables     int  // bound so far, up to MaxTables
	ctes       *cte // the innermost in sight
	enclosure  *enclosure
	subqueries map[string]*subquery // by the name of the deferred call
	probing    bool                 // expressions are bound only to see which columns they read
}

func (p Planner) newBinder(ctx context.Context, params *vector.Batch) *binder {
	return &binder{
		Planner: p, ctx: ctx, began: beginning(ctx), params: params,
		relations: map[relationKey]*relation{}, descriptors: columnSet{}, pointers: map[expr.ColumnID]paimon.BlobMode{},
		unfilled: map[*vector.Batch]*catalogInformation{}, subqueries: map[string]*subquery{}, homes: map[expr.ColumnID]catalog.Catalog{},
	}
}

func (b *binder) newColumn(name string, t *types.Type) *expr.Column {
	b.lastID++
	return expr.NewColumn(b.lastID, name, t)
}

// at gives an error, if there is one, the position of node.
func at(node sql.Node, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", node.Position().Location(), err)
}

func invalid(node sql.Node, format string, args ...any) error {
	return at(node, fault.Invalidf(format, args...))
}

func unsupported(node sql.Node, format string, args ...any) error {
	return at(node, fault.Unsupportedf(format, args...))
}

func checkWidth(node sql.Node, what string, n int) error {
	if n > MaxColumns {
		return at(node, fault.New(fault.Limit, "%s has more than %d items", what, MaxColumns))
	}
	return nil
}
