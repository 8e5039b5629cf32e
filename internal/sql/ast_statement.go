package sql

// Statement is a *Query or one of the types below.
type Statement interface {
	Node
	statement()
}

// Insert is INSERT INTO or OVERWRITE. The Body of Source is a *Values for INSERT ... VALUES.
type Insert struct {
	Pos
	Table   Name
	Options []Option // from an OPTIONS hint
	Columns []Ident  // nil for all columns
	Source  *Query

	Overwrite bool
	Partition []PartitionValue
}

// CreateDatabase is CREATE DATABASE or CREATE SCHEMA.
type CreateDatabase struct {
	Pos
	Name        Name
	IfNotExists bool
}

// CreateTable is CREATE TABLE.
type CreateTable struct {
	Pos
	Name        Name
	OrReplace   bool
	IfNotExists bool
	// Columns ends with those that Spark's PARTITIONED BY (name type) declares.
	Columns []Field
	// PrimaryKey comes from a column or a table constraint. Spark's 'primary-key' stays in Options.
	PrimaryKey    []Ident
	PartitionedBy []Ident
	Comment       string
	Options       []Option // from WITH, TBLPROPERTIES and OPTIONS
}

// Explain is EXPLAIN of a *Query, an *Insert, a *Truncate or a Modification.
type Explain struct {
	Pos
	Statement Statement
	Analyze   bool // run it, and say what each operator did
}

// Set is SET key = value. Option is nil for SET alone, which lists the session's options.
type Set struct {
	Pos
	Option *Option
}

// Reset is RESET key. Key is empty for RESET alone, which resets every option.
type Reset struct {
	Pos
	Key string
}

// Use is USE [catalog.]database or, if Catalog is set, USE CATALOG name.
type Use struct {
	Pos
	Name    Name
	Catalog bool
}

// CreateView is CREATE VIEW.
type CreateView struct {
	Pos
	Name                   Name
	OrReplace, IfNotExists bool
	Columns                []Ident
	Comment                string
	Query                  *Query // it has no parameters
	Text                   string // of Query, as written
}

// DropView is DROP VIEW.
type DropView struct {
	Pos
	Name     Name
	IfExists bool
}

// Show is a SHOW that lists names.
type Show struct {
	Pos
	What ShowKind
	In   Name // the table of SHOW COLUMNS, else a database or nil
	Like *NamePattern
}

// ShowKind is what a Show lists.
type ShowKind string

// The kinds of Show.
const (
	ShowCatalogs  ShowKind = "CATALOGS"
	ShowDatabases ShowKind = "DATABASES"
	ShowTables    ShowKind = "TABLES"
	ShowViews     ShowKind = "VIEWS"
	ShowColumns   ShowKind = "COLUMNS"
	ShowFunctions ShowKind = "FUNCTIONS"
)

// NamePattern is [NOT] LIKE or ILIKE, and a pattern.
type NamePattern struct {
	Not, IgnoreCase bool
	Text            string
}

// ShowCreate is SHOW CREATE TABLE or SHOW CREATE VIEW.
type ShowCreate struct {
	Pos
	Name Name
	View bool
}

// Describe is DESCRIBE of either a table or view, or a query.
type Describe struct {
	Pos
	Table Name
	Query *Query
}

func (*Query) statement()          {}
func (*Insert) statement()         {}
func (*CreateDatabase) statement() {}
func (*CreateTable) statement()    {}
func (*Explain) statement()        {}
func (*Set) statement()            {}
func (*Reset) statement()          {}
func (*Use) statement()            {}
func (*CreateView) statement()     {}
func (*DropView) statement()       {}
func (*Show) statement()           {}
func (*ShowCreate) statement()     {}
func (*Describe) statement()       {}
