package sql

// Expr is a pointer to one of the expression types of this file. Parentheses leave no node.
type Expr interface {
	Node
	expr()
}

// Literal is a constant.
type Literal struct {
	Pos
	Kind LiteralKind
	// Text is a number as written, the content of a string, the decoded bytes of X'..', "true" or
	// "false". A minus sign before a number is part of it, so that the smallest BIGINT is a literal.
	Text string
}

// LiteralKind is the form of a Literal.
type LiteralKind string

// The forms of a literal.
const (
	NullLiteral    LiteralKind = "null"
	BoolLiteral    LiteralKind = "bool"
	IntegerLiteral LiteralKind = "integer" // only digits, of any length
	DecimalLiteral LiteralKind = "decimal" // with a point and no exponent
	FloatLiteral   LiteralKind = "float"   // with an exponent
	StringLiteral  LiteralKind = "string"
	BytesLiteral   LiteralKind = "bytes"
)

// Interval is INTERVAL '3' DAY, INTERVAL 3 DAYS, INTERVAL (n) DAY or INTERVAL '3 days'.
type Interval struct {
	Pos
	Value Expr
	Unit  string // upper case and singular, or empty if Value holds the units
}

// Param is ? or $n. Index counts from 0: it is 0 for the first ? and for $1.
type Param struct {
	Pos
	Index int
}

// Column is a dotted name. Only a binder can tell its table, column and field parts apart.
type Column struct {
	Pos
	Name Name
}

// Star is * or t.*. It appears only as a whole select item.
type Star struct {
	Pos
	Table Name // nil for *
}

// Op is an operator, as it is printed.
type Op string

// The operators. OpSub and OpAdd are also the signs of a Unary; != is OpNe and == is OpEq.
const (
	OpOr          Op = "OR"
	OpAnd         Op = "AND"
	OpNot         Op = "NOT"
	OpEq          Op = "="
	OpNe          Op = "<>"
	OpLt          Op = "<"
	OpLe          Op = "<="
	OpGt          Op = ">"
	OpGe          Op = ">="
	OpDistinct    Op = "IS DISTINCT FROM"
	OpNotDistinct Op = "IS NOT DISTINCT FROM"
	OpConcat      Op = "||"
	OpBitAnd      Op = "&"
	OpBitOr       Op = "|"
	OpBitNot      Op = "~"
	OpShiftLeft   Op = "<<"
	OpShiftRight  Op = ">>"
	OpAdd         Op = "+"
	OpSub         Op = "-"
	OpMul         Op = "*"
	OpDiv         Op = "/"
	OpIntDiv      Op = "//"
	OpMod         Op = "%"
	OpPow         Op = "^"
)

// Unary is OpNot, OpSub, OpAdd or OpBitNot before an operand.
type Unary struct {
	Pos
	Op      Op
	Operand Expr
}

// Binary is any infix Op but OpAnd and OpOr.
type Binary struct {
	Pos
	Op          Op
	Left, Right Expr
}

// Logical is OpAnd or OpOr of two or more operands.
type Logical struct {
	Pos
	Op       Op
	Operands []Expr
}

// Is is IS [NOT] NULL, TRUE or FALSE. IS UNKNOWN is IS NULL.
type Is struct {
	Pos
	Operand Expr
	Not     bool
	Test    IsTest
}

// IsTest is the word after IS [NOT].
type IsTest string

// The tests of Is.
const (
	IsNull  IsTest = "NULL"
	IsTrue  IsTest = "TRUE"
	IsFalse IsTest = "FALSE"
)

// Between is [NOT] BETWEEN.
type Between struct {
	Pos
	Operand   Expr
	Not       bool
	Low, High Expr
}

// InList is [NOT] IN with one or more values.
type InList struct {
	Pos
	Operand Expr
	Not     bool
	List    []Expr
}

// InQuery is [NOT] IN with a subquery.
type InQuery struct {
	Pos
	Operand Expr
	Not     bool
	Query   *Query
}

// Quantified compares with ANY, SOME or ALL rows of a subquery.
type Quantified struct {
	Pos
	Operand Expr
	Op      Op
	All     bool
	Query   *Query
}

// Like is [NOT] LIKE or ILIKE.
type Like struct {
	Pos
	Operand    Expr
	Not        bool
	IgnoreCase bool
	Pattern    Expr
	Escape     Expr // may be nil
}

// Case is CASE. Operand and Else may be nil.
type Case struct {
	Pos
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is one branch of a Case.
type When struct{ Cond, Result Expr }

// Cast is CAST, TRY_CAST or ::. A typed literal such as DATE '2024-01-31' is a Cast of its string.
type Cast struct {
	Pos
	Operand Expr
	Type    *Type
	Try     bool
}

// Call is a call of a scalar, aggregate or window function. Special syntax becomes a plain call:
//
//	EXTRACT(YEAR FROM d)             date_part('year', d)
//	SUBSTRING(s FROM a FOR b)        substring(s, a, b)
//	POSITION(a IN s)                 strpos(s, a)
//	TRIM(BOTH c FROM s)              trim(s, c); LEADING is ltrim and TRAILING is rtrim
//	t AT TIME ZONE z                 timezone(z, t)
//	CURRENT_DATE, CURRENT_TIMESTAMP  current_date(), current_timestamp()
//	MAP[k, v, ...]                   map(k, v, ...)
//
// MAP(...) is a call as written, whether it has Spark's keys and values or DuckDB's two arrays.
type Call struct {
	Pos
	Name        string // lower case; a qualified name keeps its dots
	Args        []Expr
	Star        bool // count(*)
	Distinct    bool
	OrderBy     []OrderItem // inside the parentheses
	WithinGroup []OrderItem
	IgnoreNulls bool
	Filter      Expr
	Over        *Window
}

// Window is what follows OVER, or a definition in a WINDOW clause.
type Window struct {
	Pos
	Base        Ident // the named window that this one is or extends
	PartitionBy []Expr
	OrderBy     []OrderItem
	Frame       *Frame
}

// Frame is a window's frame. End is CurrentRow if only a start was written.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
}

// FrameUnit is what the offsets of a Frame count.
type FrameUnit string

// The units of a frame.
const (
	FrameRows   FrameUnit = "ROWS"
	FrameRange  FrameUnit = "RANGE"
	FrameGroups FrameUnit = "GROUPS"
)

// FrameBound is one end of a Frame. Offset is nil for UNBOUNDED and for CurrentRow.
type FrameBound struct {
	Kind   BoundKind
	Offset Expr
}

// BoundKind is the side of the current row that a FrameBound is on.
type BoundKind string

// The sides of a frame bound.
const (
	Preceding  BoundKind = "PRECEDING"
	CurrentRow BoundKind = "CURRENT ROW"
	Following  BoundKind = "FOLLOWING"
)

// Array is [a, b], ARRAY[a, b] or ARRAY(a, b).
type Array struct {
	Pos
	Elems []Expr
}

// Row is ROW(a, b) or (a, b).
type Row struct {
	Pos
	Fields []Expr
}

// Subscript is operand[index].
type Subscript struct {
	Pos
	Operand, Index Expr
}

// FieldAccess is .field after anything but a bare name, where it is part of a Column.
type FieldAccess struct {
	Pos
	Operand Expr
	Field   Ident
}

// Subquery is a query used as a value.
type Subquery struct {
	Pos
	Query *Query
}

// Exists is EXISTS (query).
type Exists struct {
	Pos
	Query *Query
}

// GroupingSet is ROLLUP, CUBE or GROUPING SETS. It appears only in GROUP BY, where an item that is
// a *Row is a list of keys, which is empty for ().
type GroupingSet struct {
	Pos
	Kind  GroupingKind
	Items []Expr
}

// GroupingKind is the keyword of a GroupingSet.
type GroupingKind string

// The kinds of grouping set.
const (
	Rollup       GroupingKind = "ROLLUP"
	Cube         GroupingKind = "CUBE"
	GroupingSets GroupingKind = "GROUPING SETS"
)

func (*Literal) expr()     {}
func (*Interval) expr()    {}
func (*Param) expr()       {}
func (*Column) expr()      {}
func (*Star) expr()        {}
func (*Unary) expr()       {}
func (*Binary) expr()      {}
func (*Logical) expr()     {}
func (*Is) expr()          {}
func (*Between) expr()     {}
func (*InList) expr()      {}
func (*InQuery) expr()     {}
func (*Quantified) expr()  {}
func (*Like) expr()        {}
func (*Case) expr()        {}
func (*Cast) expr()        {}
func (*Call) expr()        {}
func (*Array) expr()       {}
func (*Row) expr()         {}
func (*Subscript) expr()   {}
func (*FieldAccess) expr() {}
func (*Subquery) expr()    {}
func (*Exists) expr()      {}
func (*GroupingSet) expr() {}
