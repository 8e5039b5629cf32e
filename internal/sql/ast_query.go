package sql

// Query is a body with the clauses that may surround any body.
type Query struct {
	Pos
	With       []CTE
	Recursive  bool
	Body       QueryBody
	OrderBy    []OrderItem
	OrderByAll *OrderItem // ORDER BY ALL, with a nil Expr
	Limit      Expr       // from LIMIT or FETCH; nil for none and for LIMIT ALL
	Offset     Expr
	// Written is the source text, if the query does not start with a parenthesis.
	Written string
}

// QueryBody is one of *Select, *Values, *SetOp and *Query, the last for a query in parentheses.
type QueryBody interface {
	Node
	queryBody()
}

// CTE is one named query of WITH.
type CTE struct {
	Name    Ident
	Columns []Ident
	Query   *Query
}

// OrderItem is one sort key.
type OrderItem struct {
	Expr  Expr
	Desc  bool
	Nulls NullOrder
}

// NullOrder is where a sort key asks for its NULLs.
type NullOrder string

// The places for NULLs.
const (
	NullsDefault NullOrder = ""
	NullsFirst   NullOrder = "NULLS FIRST"
	NullsLast    NullOrder = "NULLS LAST"
)

// Select is one SELECT, up to but not including ORDER BY.
type Select struct {
	Pos
	Distinct bool
	// DistinctOn is the list of DISTINCT ON, with which Distinct is not set.
	DistinctOn []Expr
	Items      []SelectItem
	From       TableExpr // nil without FROM; a comma is a CrossJoin
	Where      Expr
	// GroupBy holds expressions and *GroupingSet items.
	GroupBy    []Expr
	GroupByAll bool
	Having     Expr
	Windows    []NamedWindow
	Qualify    Expr
}

// SelectItem is one entry of a select list. Expr is a *Star for * and t.*.
type SelectItem struct {
	Expr  Expr
	Alias Ident
	// Written is Expr's source text, which names its column if nothing else does. A *Star has none.
	Written string
}

// NamedWindow is one definition of a WINDOW clause.
type NamedWindow struct {
	Name   Ident
	Window *Window
}

// Values is VALUES with one or more rows, all of one length.
type Values struct {
	Pos
	Rows [][]Expr
}

// SetOp is UNION, INTERSECT or EXCEPT.
type SetOp struct {
	Pos
	Op          SetOperator
	All         bool
	Left, Right QueryBody
}

// SetOperator is the keyword of a SetOp.
type SetOperator string

// The set operators.
const (
	Union     SetOperator = "UNION"
	Intersect SetOperator = "INTERSECT"
	Except    SetOperator = "EXCEPT"
)

func (*Query) queryBody()  {}
func (*Select) queryBody() {}
func (*Values) queryBody() {}
func (*SetOp) queryBody()  {}

// TableExpr is one of *Table, *DerivedTable, *TableFunc and *Join.
type TableExpr interface {
	Node
	tableExpr()
}

// Alias is AS name (columns) after a table. Name.Name is empty if there is none.
type Alias struct {
	Name    Ident
	Columns []Ident
}

// Table is a table or a CTE, by name. At most one of Version and Timestamp is set.
type Table struct {
	Pos
	Name      Name
	IsPath    bool     // the name is one part, a path in single quotes
	Version   Expr     // VERSION AS OF: a *Literal, number or string, or a *Param
	Timestamp Expr     // TIMESTAMP AS OF or FOR SYSTEM_TIME AS OF
	Options   []Option // from an OPTIONS hint
	Alias     Alias
}

// DerivedTable is a query in FROM.
type DerivedTable struct {
	Pos
	Lateral bool
	Query   *Query
	Alias   Alias
}

// TableFunc is a function call in FROM, with or without Flink's TABLE(...) around it.
type TableFunc struct {
	Pos
	Lateral    bool
	Name       Name
	Args       []Expr
	Named      []Argument // those written name => value, which come last
	Ordinality bool       // WITH ORDINALITY
	Alias      Alias
}

// Join joins two tables. A CrossJoin has none of Natural, On and Using; any other has exactly one.
type Join struct {
	Pos
	Kind        JoinKind
	Left, Right TableExpr
	Natural     bool
	On          Expr
	Using       []Ident
}

// JoinKind is the keyword before JOIN.
type JoinKind string

// The kinds of join.
const (
	InnerJoin JoinKind = "INNER"
	LeftJoin  JoinKind = "LEFT"
	RightJoin JoinKind = "RIGHT"
	FullJoin  JoinKind = "FULL"
	CrossJoin JoinKind = "CROSS"
	SemiJoin  JoinKind = "SEMI"
	AntiJoin  JoinKind = "ANTI"
)

func (*Table) tableExpr()        {}
func (*DerivedTable) tableExpr() {}
func (*TableFunc) tableExpr()    {}
func (*Join) tableExpr()         {}
