package sql

// ddl parses a DROP, ALTER, COMMENT or CALL that the tree can hold, or returns nil.
func (p *parser) ddl() Statement {
	defer p.leave(p.enter())
	switch pos := p.tok.pos; {
	case p.at("DROP VIEW"):
		return p.dropView()
	case p.skip("DROP TABLE"):
		node := &DropTable{Pos: pos, IfExists: p.skip("IF EXISTS"), Name: p.name("a table's name")}
		_ = p.skip("PURGE") || p.skip("RESTRICT") // what a DROP does anyway
		p.refuse("DROP TABLE with ", "CASCADE")
		return node
	case p.skip("DROP DATABASE"), p.skip("DROP SCHEMA"):
		node := &DropDatabase{Pos: pos, IfExists: p.skip("IF EXISTS"), Name: p.name("a database's name")}
		node.Cascade = !p.accept("RESTRICT") && p.accept("CASCADE")
		return node
	case p.skip("ALTER TABLE"):
		return p.alterTable(pos)
	case p.skip("COMMENT ON TABLE"):
		node := &AlterTable{Pos: pos, Name: p.name("a table's name"), Changes: []Change{{Kind: SetComment}}}
		if p.expect("IS"); !p.accept("NULL") {
			node.Changes[0].Text = p.text()
		}
		return node
	case p.skip("CALL"):
		return p.callProcedure(pos)
	}
	return nil
}

// createTableLike parses from LIKE on. Flink has the clauses before it, and Spark after.
func (p *parser) createTableLike(table *CreateTable) *CreateTableLike {
	pos := p.advance()
	node := &CreateTableLike{Pos: table.Pos, Table: table, Source: p.name("a table's name")}
	p.refuseAs("LIKE with INCLUDING, EXCLUDING or OVERWRITING", "(")
	if p.tableClauses(table); table.Columns != nil || table.PrimaryKey != nil || table.PartitionedBy != nil {
		panic(unsupported(pos, "LIKE together with columns or keys"))
	}
	return node
}

func (p *parser) callProcedure(pos Pos) *CallProcedure {
	node := &CallProcedure{Pos: pos, Name: p.name("a procedure's name")}
	node.Args = p.arguments()
	return node
}

// arguments parses a list in parentheses, whose items may have names.
func (p *parser) arguments() []Argument {
	if p.skip("( )") {
		return nil
	}
	p.expect("(")
	args := commaList(p, func() (arg Argument) {
		if p.peek(1).key == "=>" {
			arg.Name = p.label()
			p.advance()
		}
		arg.Value = p.expr()
		return arg
	})
	p.expect(")")
	return args
}

// defaultValue parses what follows DEFAULT. Paimon stores a default as text, so it
// must be a literal. It is nil for NULL.
func (p *parser) defaultValue() *Literal {
	pos := p.tok.pos
	value := p.exprAbove(precAtZone)
	if typed, ok := value.(*Cast); ok && !typed.Try && textTypes[typed.Type.Name] {
		value = typed.Operand
	}
	literal, ok := value.(*Literal)
	switch {
	case !ok || literal.Kind == BytesLiteral:
		panic(unsupported(pos, "a DEFAULT other than a number, a text, a date, a time, TRUE or FALSE"))
	case literal.Kind == NullLiteral:
		return nil
	}
	return literal
}

// textTypes are those whose literals are a text after the type's name.
var textTypes = wordSet(`DATE TIME TIMESTAMP`)

// ParseName parses a dotted name that stands alone.
func ParseName(text string) (name Name, err error) {
	defer catch(&err)
	p := &parser{lexer: newLexer(text)}
	p.advance()
	parsed := p.name("a name")
	p.finish()
	return parsed, nil
}
