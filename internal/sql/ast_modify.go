package sql

// Modification is a statement that changes rows of a table: *Update, *Delete or *Merge.
type Modification interface {
	Statement
	// Changed returns the table, which has no version.
	Changed() *Table
}

// Update is UPDATE. From and Where may be nil.
type Update struct {
	Pos
	Target *Table
	Set    []Assignment
	From   TableExpr
	Where  Expr
}

// Assignment is one column = value of SET. The column may have its table's name before it.
type Assignment struct {
	Column Name
	Value  Expr
}

// Delete is DELETE FROM. Using and Where may be nil.
type Delete struct {
	Pos
	Target *Table
	Using  TableExpr
	Where  Expr
}

// Merge is MERGE INTO, with one or more clauses.
type Merge struct {
	Pos
	Target  *Table
	Source  TableExpr
	On      Expr
	Clauses []MergeClause
}

// MergeClause is one WHEN ... THEN ... of a Merge.
type MergeClause struct {
	Pos
	When   MergeCase
	Cond   Expr // after AND; may be nil
	Action MergeAction
	Star   bool         // UPDATE SET * or INSERT *
	Set    []Assignment // of UPDATE
	// Columns and Values are those of INSERT. Columns is nil for all.
	Columns []Ident
	Values  []Expr
}

// MergeCase is the rows that a MergeClause is for.
type MergeCase string

// The cases of a merge.
const (
	Matched            MergeCase = "MATCHED"
	NotMatched         MergeCase = "NOT MATCHED" // a row of the source alone
	NotMatchedBySource MergeCase = "NOT MATCHED BY SOURCE"
)

// MergeAction is what a MergeClause does.
type MergeAction string

// The actions of a merge.
const (
	MergeUpdate  MergeAction = "UPDATE"
	MergeDelete  MergeAction = "DELETE"
	MergeInsert  MergeAction = "INSERT"
	MergeNothing MergeAction = "DO NOTHING"
)

// Truncate is TRUNCATE. Every column of Partition has a value.
type Truncate struct {
	Pos
	Table     Name
	Partition []PartitionValue
}

// PartitionValue is one entry of PARTITION (...). Value is nil for a column whose
// values come from the rows.
type PartitionValue struct {
	Column Ident
	Value  Expr
}

// CreateTableAs is CREATE TABLE ... AS. Its Table has no columns, or those that the query fills.
type CreateTableAs struct {
	Pos
	Table *CreateTable
	Query *Query
}

// Changed implements Modification.
func (u *Update) Changed() *Table { return u.Target }

// Changed implements Modification.
func (d *Delete) Changed() *Table { return d.Target }

// Changed implements Modification.
func (m *Merge) Changed() *Table { return m.Target }

func (*Update) statement()        {}
func (*Delete) statement()        {}
func (*Merge) statement()         {}
func (*Truncate) statement()      {}
func (*CreateTableAs) statement() {}
