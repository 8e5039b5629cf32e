package sql

import (
	"slices"
	"strings"
)

func (p *parser) create() Statement {
	defer p.leave(p.enter())
	pos := p.advance()
	switch {
	case p.accept("TABLE"):
		return p.createTable(pos, false)
	case p.skip("OR REPLACE TABLE"):
		return p.createTable(pos, true)
	case p.accept("VIEW"):
		return p.createView(pos, false)
	case p.skip("OR REPLACE VIEW"):
		return p.createView(pos, true)
	case p.accept("DATABASE"), p.skip("SCHEMA"):
		node := &CreateDatabase{Pos: pos, IfNotExists: p.ifNotExists(), Name: p.name("a database's name")}
		p.refuse("CREATE DATABASE ... ", "COMMENT", "LOCATION", "WITH")
		return node
	}
	p.refuseObject(pos, "CREATE")
	panic(p.unexpected())
}

func (p *parser) ifNotExists() bool {
	return (p.at("IF NOT") || p.at("IF EXISTS")) && p.clause("IF NOT EXISTS")
}

func checkReplacing(pos Pos, orReplace, ifNotExists bool) {
	if orReplace && ifNotExists {
		panic(syntaxError(pos, "found both OR REPLACE and IF NOT EXISTS, expected one of them"))
	}
}

func (p *parser) createTable(pos Pos, replace bool) Statement {
	node := &CreateTable{Pos: pos, OrReplace: replace, IfNotExists: p.ifNotExists(), Name: p.name("a table's name")}
	checkReplacing(pos, node.OrReplace, node.IfNotExists)
	open := p.tok
	if p.accept("(") {
		for more := true; more; more = p.accept(",") {
			p.tableElement(node)
		}
		p.expect(")")
	}
	// The clauses are read even without columns, to find the AS or LIKE that stands in for them.
	p.tableClauses(node)
	if p.skip("AS") {
		return &CreateTableAs{Pos: pos, Table: node, Query: p.query()}
	}
	if p.at("LIKE") {
		return p.createTableLike(node)
	}
	if open.key != "(" && !slices.ContainsFunc(node.Options, makesObjectTable) {
		p.tok, p.tried = open, nil
		panic(p.unexpected("columns in parentheses"))
	}
	return node
}

// makesObjectTable tells the one kind of table whose columns are given.
func makesObjectTable(o Option) bool {
	return o.Key == "type" && strings.EqualFold(o.Value, "object-table")
}

// tableElement parses a column or a constraint.
func (p *parser) tableElement(node *CreateTable) {
	if p.skip("CONSTRAINT") {
		p.ident("a constraint's name") // Paimon stores none
	}
	p.refuse("CREATE TABLE with ", "UNIQUE", "CHECK", "FOREIGN KEY", "WATERMARK FOR", "LIKE")
	if pos := p.tok.pos; p.clause("PRIMARY KEY") {
		p.primaryKey(node, pos, p.columnNames())
		return
	}
	p.column(node, p.columnName())
}

// primaryKey records the key declared at pos, and parses what follows it.
func (p *parser) primaryKey(node *CreateTable, pos Pos, columns []Ident) {
	if node.PrimaryKey != nil {
		panic(syntaxError(pos, "found a second PRIMARY KEY, expected one that lists all its columns"))
	}
	node.PrimaryKey = columns
	p.accept("NOT ENFORCED")
}

// column parses the type and the constraints of a column, and adds it to the table.
func (p *parser) column(node *CreateTable, name Ident) {
	p.refuseAs("a computed column", "AS")
	field := Field{Name: name, Type: p.dataType()}
	for sawNull, sawComment := false, false; ; {
		switch pos := p.tok.pos; {
		case !sawNull && p.skip("NULL"):
			sawNull = true
		case !sawNull && p.clause("NOT NULL"):
			sawNull, field.Type.NotNull = true, true
		case !sawComment && p.accept("COMMENT"):
			sawComment, field.Comment = true, p.text()
		case field.Default == nil && p.skip("DEFAULT"):
			field.Default = p.defaultValue()
		case p.clause("PRIMARY KEY"):
			p.primaryKey(node, pos, []Ident{name})
		default:
			p.refuse("a column with ", "UNIQUE", "CHECK", "REFERENCES", "CONSTRAINT", "COLLATE",
				"GENERATED", "AUTO_INCREMENT", "METADATA")
			node.Columns = append(node.Columns, field)
			return
		}
	}
}

// tableClauses parses what follows the columns, in any order.
func (p *parser) tableClauses(node *CreateTable) {
	for sawComment := false; ; {
		switch {
		case p.skip("USING"):
			if format := p.ident("paimon"); !strings.EqualFold(format.Name, "paimon") {
				panic(unsupported(format.Pos, "CREATE TABLE USING "+excerpt(format.Name)))
			}
		case !sawComment && p.accept("COMMENT"):
			sawComment, node.Comment = true, p.text()
		case node.PartitionedBy == nil && p.clause("PARTITIONED BY"):
			p.expect("(")
			node.PartitionedBy = commaList(p, func() Ident { return p.partitionColumn(node) })
			p.expect(")")
		case p.accept("WITH"), p.accept("TBLPROPERTIES"), p.skip("OPTIONS"):
			node.Options = append(node.Options, p.optionList()...)
		default:
			p.refuse("CREATE TABLE with ", "LOCATION", "CLUSTERED BY", "CLUSTER BY", "DISTRIBUTED", "STORED", "ROW FORMAT")
			distinctOptions(node.Options)
			return
		}
	}
}

// partitionColumn parses a column's name or, as Spark allows, its whole definition.
func (p *parser) partitionColumn(node *CreateTable) Ident {
	name := p.columnName()
	if p.is("(") {
		panic(unsupported(name.Pos, "the partition transform "+excerpt(name.Name)))
	}
	if p.tok.kind == wordToken {
		p.column(node, name)
	}
	return name
}
