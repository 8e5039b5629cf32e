package sql

// from parses the tables after FROM. A comma binds less tightly than JOIN.
func (p *parser) from() TableExpr {
	defer p.leave(p.enter())
	left := p.joins(p.table())
	for pos := p.tok.pos; p.accept(","); pos = p.tok.pos {
		p.deepen()
		left = &Join{Pos: pos, Kind: CrossJoin, Left: left, Right: p.joinedTable()}
	}
	return left
}

func (p *parser) joinedTable() TableExpr {
	defer p.leave(p.enter())
	return p.joins(p.table())
}

// joins parses the joins that follow left.
func (p *parser) joins(left TableExpr) TableExpr {
	for {
		node := Join{Pos: p.tok.pos, Left: left}
		node.Natural = p.skip("NATURAL")
		if node.Kind = p.joinKind(node.Natural); node.Kind == "" {
			return left
		}
		p.deepen()
		p.joinRight(&node)
		left = &node
	}
}

// joinKind parses up to and including JOIN. It returns nothing if no join comes next.
func (p *parser) joinKind(natural bool) JoinKind {
	p.refuse("", "ASOF", "POSITIONAL", "RIGHT SEMI", "RIGHT ANTI", "CROSS APPLY", "OUTER APPLY", "LATERAL VIEW",
		"TABLESAMPLE", "USING SAMPLE", "PIVOT", "UNPIVOT", "MATCH_RECOGNIZE")
	if p.at("LEFT SEMI") || p.at("LEFT ANTI") {
		p.advance()
	}
	kind := JoinKind(p.tok.key)
	switch {
	case p.skip("LEFT"), p.skip("RIGHT"), p.skip("FULL"):
		p.accept("OUTER")
	case p.skip("INNER"), p.skip("SEMI"), p.skip("ANTI"), !natural && p.skip("CROSS"):
	case p.accept("JOIN"):
		return InnerJoin
	case !natural:
		return ""
	}
	p.expect("JOIN")
	return kind
}

// joinRight parses the right side of a join, and its condition.
func (p *parser) joinRight(node *Join) {
	if node.Natural || node.Kind == CrossJoin {
		defer p.leave(p.enter())
		node.Right = p.table()
		return
	}
	// Joins nest without parentheses: a JOIN b JOIN c ON x ON y.
	node.Right = p.joinedTable()
	if p.accept("ON") {
		node.On = p.expr()
		return
	}
	p.expect("USING")
	node.Using = p.columnNames()
}

// table parses one operand of a join.
func (p *parser) table() TableExpr {
	pos := p.tok.pos
	p.refuse("", "LATERAL VIEW")
	switch lateral := p.skip("LATERAL"); {
	case p.is("(") && (lateral || p.atQuery(1)):
		return &DerivedTable{Pos: pos, Lateral: lateral, Query: parenthesised(p, p.query), Alias: p.alias()}
	case p.is("("):
		return p.nestedTable()
	case p.is("{") && !lateral:
		return p.escapedJoin()
	case p.at("VALUES ("):
		return &DerivedTable{Pos: pos, Lateral: lateral, Query: p.bareValues(), Alias: p.alias()}
	case p.tok.kind == stringToken && !lateral:
		path := p.tok.text
		node := p.namedTable(Name{{Pos: p.advance(), Name: path}})
		node.IsPath = true
		return node
	case p.skip("TABLE ("):
		node := p.tableFunc(pos, lateral, p.name("a function's name"))
		p.expect(")")
		node.Alias = p.alias()
		return node
	default:
		name := p.name("a table's name")
		if !lateral && !p.is("(") {
			return p.namedTable(name)
		}
		node := p.tableFunc(pos, lateral, name)
		node.Alias = p.alias()
		return node
	}
}

// nestedTable parses parentheses that hold a join, or a query that starts with more parentheses.
func (p *parser) nestedTable() TableExpr {
	pos := p.advance()
	inner := p.joinedTable()
	if derived, ok := inner.(*DerivedTable); ok && !derived.Lateral && derived.Alias.Name.Name == "" {
		return &DerivedTable{Pos: pos, Query: p.closeQuery(derived.Query), Alias: p.alias()}
	}
	p.expect(")")
	if p.is("AS") || p.tok.isBareAlias() {
		panic(unsupported(p.tok.pos, "an alias for tables in parentheses"))
	}
	return inner
}

// bareValues parses Spark's FROM VALUES (1), (2), which has no parentheses around it.
func (p *parser) bareValues() *Query {
	defer p.leave(p.enter()) // the Query
	defer p.leave(p.enter()) // the Values
	pos := p.advance()
	return &Query{Pos: pos, Body: p.values(pos)}
}

func (p *parser) tableFunc(pos Pos, lateral bool, name Name) *TableFunc {
	p.refuseAs("a table as an argument", "( TABLE")
	node := &TableFunc{Pos: pos, Lateral: lateral, Name: name}
	for _, arg := range p.arguments() {
		switch {
		case arg.Name.Name != "":
			node.Named = append(node.Named, arg)
		case node.Named != nil:
			panic(p.unexpected("names for all arguments after the first that has one"))
		default:
			node.Args = append(node.Args, arg.Value)
		}
	}
	node.Ordinality = p.skip("WITH ORDINALITY")
	return node
}

func (p *parser) namedTable(name Name) *Table {
	node := &Table{Pos: name.Position(), Name: name, Options: p.hints(nil)}
	switch {
	case p.skipAsOf("VERSION"), p.skipAsOf("SYSTEM_VERSION"):
		node.Version = p.version()
	case p.skipAsOf("TIMESTAMP"), p.skipAsOf("SYSTEM_TIME"):
		node.Timestamp = p.expr()
	}
	node.Options = p.hints(node.Options)
	node.Alias = p.alias()
	node.Options = distinctOptions(p.hints(node.Options))
	return node
}

// skipAsOf moves past [FOR] word AS OF.
func (p *parser) skipAsOf(word string) bool {
	if p.is("FOR") && p.peek(1).key == word {
		p.advance()
	} else if !p.is(word) || p.peek(1).key != "AS" {
		return false
	}
	p.advance()
	p.expect("AS OF")
	return true
}

func (p *parser) version() Expr {
	defer p.leave(p.enter())
	if kind := p.tok.kind; kind != integerToken && kind != stringToken && kind != paramToken {
		panic(p.unexpected("a snapshot id or a tag in single quotes"))
	}
	return p.primary()
}

func (p *parser) alias() Alias {
	if !p.skip("AS") && !p.tok.isBareAlias() {
		return Alias{}
	}
	alias := Alias{Name: p.ident("an alias")}
	if p.is("(") {
		alias.Columns = p.columnNames()
	}
	return alias
}
