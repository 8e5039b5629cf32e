package sql

// DropTable is DROP TABLE.
type DropTable struct {
	Pos
	Name     Name
	IfExists bool
}

// DropDatabase is DROP DATABASE or DROP SCHEMA.
type DropDatabase struct {
	Pos
	Name              Name
	IfExists, Cascade bool
}

// CreateTableLike is CREATE TABLE ... LIKE. Its Table has no columns.
type CreateTableLike struct {
	Pos
	Table  *CreateTable
	Source Name
}

// AlterTable is ALTER TABLE. One of the fields after IfExists is set.
type AlterTable struct {
	Pos
	Name     Name
	IfExists bool

	Changes    []Change
	RenameTo   Name
	Partitions *DropPartitions
	Tag        *TagChange
}

// DropPartitions is DROP PARTITION (column = value, ...), ...
type DropPartitions struct {
	IfExists bool
	Specs    [][]Argument
}

// TagChange is Spark's CREATE, REPLACE, DELETE or RENAME TAG.
type TagChange struct {
	Name                    string
	Create, Replace, Delete bool
	RenameTo                string
	Lenient                 bool   // IF EXISTS or IF NOT EXISTS
	Version                 string // digits, or empty for the newest snapshot
	Retain                  string // a number and a unit, or empty
}

// Change is one change of a table's schema.
type Change struct {
	Kind    ChangeKind
	Column  Name   // a column, or the path to a field inside it
	Type    *Type  // of AddColumn, ModifyColumn and SetType
	Text    string // a new name, a comment, or an option's key
	Value   *Literal
	Option  string // the value of SetOption
	First   bool
	After   string
	Lenient bool // IF EXISTS or IF NOT EXISTS
}

// ChangeKind is what a Change does.
type ChangeKind string

// The kinds of Change. ModifyColumn is Flink's, whose type says whether there may be
// NULLs; SetType is Spark's, which leaves that alone.
const (
	AddColumn        ChangeKind = "add"
	DropColumn       ChangeKind = "drop"
	RenameColumn     ChangeKind = "rename"
	ModifyColumn     ChangeKind = "modify"
	SetType          ChangeKind = "type"
	SetNotNull       ChangeKind = "not null"
	DropNotNull      ChangeKind = "null"
	SetDefault       ChangeKind = "default" // Value is nil to drop it
	SetColumnComment ChangeKind = "column comment"
	MoveColumn       ChangeKind = "move"
	SetOption        ChangeKind = "set"
	ResetOption      ChangeKind = "reset"
	SetComment       ChangeKind = "comment"
)

// CallProcedure is CALL.
type CallProcedure struct {
	Pos
	Name Name
	Args []Argument
}

// Argument is a value, and its name if it has one.
type Argument struct {
	Name  Ident
	Value Expr
}

func (*CreateTableLike) statement() {}
func (*DropTable) statement()       {}
func (*DropDatabase) statement()    {}
func (*AlterTable) statement()      {}
func (*CallProcedure) statement()   {}
