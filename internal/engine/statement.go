package engine

import (
	"context"
	"fmt"
	"sync"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/plan"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Column describes a column of a result.
type Column struct {
	Name string
	Type *types.Type
	// Catalog, Database and Table are set for a column that is a table's, unchanged.
	Catalog, Database, Table string
}

// Statement is a prepared statement: either an update or a query.
type Statement struct {
	session   *Session
	request   activity.Request
	columns   []Column
	params    []*types.Type
	update    func(ctx context.Context, params *vector.Batch) (rows int64, err error)
	query     func(ctx context.Context, params *vector.Batch) (*plan.Output, error)
	isUnbound bool
	planned   activity.Request // describes a query once planning has bound it
}

// Prepare parses and binds one statement. It runs nothing.
func (s *Session) Prepare(ctx context.Context, text string) (_ *Statement, err error) {
	defer fault.Recover(&err)
	return s.parseAndBind(ctx, text, s.prepare)
}

// PrepareToRun is Prepare for a statement that is about to be run. An INSERT or a query
// without parameters is bound only then, which spares it a look at the catalog, and has no Columns.
func (s *Session) PrepareToRun(ctx context.Context, text string) (_ *Statement, err error) {
	defer fault.Recover(&err)
	return s.parseAndBind(ctx, text, func(ctx context.Context, tree sql.Statement, params int) (*Statement, error) {
		if insert, ok := tree.(*sql.Insert); ok && params == 0 && s.engine.checkMayWrite() == nil {
			return &Statement{session: s, update: s.inserting(insert), isUnbound: true}, nil
		}
		if query, ok := tree.(*sql.Query); ok && params == 0 {
			return &Statement{session: s, query: s.querying(query), isUnbound: true}, nil
		}
		return s.prepare(ctx, tree, params)
	})
}

// PrepareTable prepares SELECT * of a table, whatever characters its name has.
func (s *Session) PrepareTable(ctx context.Context, parts ...string) (_ *Statement, err error) {
	defer fault.Recover(&err)
	start := sql.Pos{Line: 1, Column: 1}
	name := plan.Map(parts, func(part string) sql.Ident { return sql.Ident{Pos: start, Name: part} })
	return s.bind(ctx, "SELECT * FROM "+sql.QuoteName(parts...), &sql.Query{Pos: start, Body: &sql.Select{
		Pos:   start,
		Items: []sql.SelectItem{{Expr: &sql.Star{Pos: start}}},
		From:  &sql.Table{Pos: start, Name: name},
	}}, 0, s.prepare)
}

func (s *Session) prepare(ctx context.Context, tree sql.Statement, params int) (*Statement, error) {
	if err := s.engine.checkMayWrite(); err != nil && !onlyReads(tree) {
		return nil, err
	}
	switch tree := tree.(type) {
	case *sql.Query:
		return s.prepareQuery(ctx, tree, params)
	case *sql.Insert:
		return s.prepareInsert(ctx, tree, params)
	case sql.Modification:
		return s.prepareModify(ctx, tree, params)
	case *sql.Truncate:
		return s.prepareTruncate(ctx, tree, params)
	case *sql.CreateTableAs:
		return s.prepareCreateAs(ctx, tree, params)
	case *sql.Explain:
		return s.prepareExplain(ctx, tree, params)
	case *sql.CreateDatabase:
		return s.command(func(ctx context.Context) error { return s.createDatabase(ctx, tree) }), nil
	case *sql.CreateTable:
		return s.prepareCreateTable(tree)
	case *sql.CreateTableLike:
		return s.command(func(ctx context.Context) error { return s.createTableLike(ctx, tree) }), nil
	case *sql.AlterTable:
		return s.command(func(ctx context.Context) error { return s.alterTable(ctx, tree) }), nil
	case *sql.DropTable:
		return s.command(func(ctx context.Context) error { return s.dropTable(ctx, tree) }), nil
	case *sql.DropDatabase:
		return s.command(func(ctx context.Context) error { return s.dropDatabase(ctx, tree) }), nil
	case *sql.CallProcedure:
		return s.prepareCall(tree, params)
	case *sql.Use:
		return s.command(func(ctx context.Context) error { return s.use(ctx, tree) }), nil
	case *sql.Set:
		return s.prepareSet(tree), nil
	case *sql.Reset:
		return s.prepareReset(tree), nil
	case *sql.CreateView:
		return s.command(func(ctx context.Context) error { return s.createView(ctx, tree) }), nil
	case *sql.DropView:
		return s.command(func(ctx context.Context) error { return s.dropView(ctx, tree) }), nil
	case *sql.Show:
		return s.show(tree), nil
	case *sql.ShowCreate:
		return s.showCreate(tree), nil
	case *sql.Describe:
		if tree.Query != nil {
			return s.describeQuery(ctx, tree.Query, params)
		}
		return s.describe(tree.Table), nil
	}
	return nil, fault.Unsupportedf("the statement %T", tree)
}

// command returns an update that changes no rows.
func (s *Session) command(run func(context.Context) error) *Statement {
	return &Statement{session: s, update: func(ctx context.Context, _ *vector.Batch) (int64, error) { return 0, run(ctx) }}
}

// IsUpdate reports whether the statement is for Execute, and not for Query.
func (st *Statement) IsUpdate() bool { return st.update != nil }

// Columns describes a query's result as it was when prepared. An update has none.
func (st *Statement) Columns() []Column { return st.columns }

// Params returns the type that each parameter's context wants, or else STRING.
func (st *Statement) Params() []*types.Type { return st.params }

// Execute runs an update once for each row of params, as one commit, and returns
// the number of rows written. params may be nil if the statement has none; its
// columns may be of any types that cast to those needed.
func (st *Statement) Execute(ctx context.Context, params *vector.Batch) (rows int64, err error) {
	err = st.session.track(ctx, st.request, func(ctx context.Context, running *activity.Statement) (err error) {
		rows, err = st.execute(ctx, params)
		running.Rows.Store(rows)
		return err
	})
	return rows, err
}

func (st *Statement) execute(ctx context.Context, params *vector.Batch) (rows int64, err error) {
	if !st.IsUpdate() {
		return 0, fault.Invalidf("the statement returns rows; run it as a query")
	}
	if params, err = st.checkParams(params); err != nil || params != nil && params.Len == 0 {
		return 0, err
	}
	ctx, release := st.session.engine.writer.Hold(ctx)
	defer release()
	return st.update(ctx, params)
}

// Query plans a query for each row of params in turn, on the newest schemas and snapshots.
// It reads no rows. The snapshots do not expire until the query is run or closed.
func (st *Statement) Query(ctx context.Context, params *vector.Batch) (q *Query, err error) {
	request := st.request
	request.Step = "planning"
	err = st.session.track(ctx, request, func(ctx context.Context, planning *activity.Statement) (err error) {
		if q, err = st.plan(ctx, params); err == nil {
			q.request = st.planned
			q.request.ID = planning.ID
		}
		return err
	})
	return q, err
}

func (st *Statement) plan(ctx context.Context, params *vector.Batch) (_ *Query, err error) {
	if st.IsUpdate() {
		return nil, fault.Invalidf("the statement returns no rows; run it as an update")
	}
	if params, err = st.checkParams(params); err != nil {
		return nil, err
	}
	if params != nil && params.Len == 0 {
		return nil, fault.Invalidf("a query needs a row of parameters, but got none")
	}
	ctx, hold := st.session.engine.writer.HoldToRead(ctx)
	q := &Query{session: st.session, hold: hold, close: sync.OnceFunc(hold.Release)}
	defer func() {
		if q.root == nil { // after an error or a panic
			q.Close()
		}
	}()
	root, err := st.query(ctx, params)
	if err != nil {
		return nil, err
	}
	q.root = root
	return q, nil
}

// checkParams returns params, or nil for a statement that has none.
func (st *Statement) checkParams(params *vector.Batch) (*vector.Batch, error) {
	given := 0
	if params != nil {
		given = len(params.Columns)
	}
	if given != len(st.params) {
		return nil, fault.Invalidf("the statement has %s, but got %d", plural(len(st.params), "parameter"), given)
	}
	if given == 0 {
		return nil, nil
	}
	return params, nil
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
