package sql

// Statement is one of *Query, *Insert, *CreateDatabase, *CreateTable, *Explain, *Set, *Reset,
// *Use, *ShowDatabases, *ShowTables and *Describe.
type Statement interface {
	Node
	statement()
}

// Insert is INSERT INTO. The Body of Source is a *Values for INSERT ... VALUES.
type Insert struct {
	Pos
	Table   Name
	Options []Option // from an OPTIONS hint
	Columns []Ident  // nil for all columns
	Source  *Query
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
	IfNotExists bool
	// Columns ends with those that Spark's PARTITIONED BY (name type) declares.
	Columns []Field
	// PrimaryKey comes from a column or a table constraint. Spark's 'primary-key' stays in Options.
	PrimaryKey    []Ident
	PartitionedBy []Ident
	Comment       string
	Options       []Option // from WITH, TBLPROPERTIES and OPTIONS
}

// Explain is EXPLAIN of a *Query or an *Insert.
type Explain struct {
	Pos
	Statement Statement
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

// ShowDatabases is SHOW DATABASES or SHOW SCHEMAS.
type ShowDatabases struct{ Pos }

// ShowTables is SHOW TABLES. Database is nil without FROM or IN.
type ShowTables struct {
	Pos
	Database Name
}

// Describe is DESCRIBE of a table.
type Describe struct {
	Pos
	Table Name
}

func (*Query) statement()          {}
func (*Insert) statement()         {}
func (*CreateDatabase) statement() {}
func (*CreateTable) statement()    {}
func (*Explain) statement()        {}
func (*Set) statement()            {}
func (*Reset) statement()          {}
func (*Use) statement()            {}
func (*ShowDatabases) statement()  {}
func (*ShowTables) statement()     {}
func (*Describe) statement()       {}
