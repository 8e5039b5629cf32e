package sql

func (p *parser) show() Statement {
	node := &Show{Pos: p.advance()}
	switch {
	case p.accept("DATABASES"), p.skip("SCHEMAS"):
		node.What, node.In = ShowDatabases, p.container("a catalog's name")
	case p.skip("CATALOGS"):
		node.What = ShowCatalogs
	case p.accept("TABLES"):
		node.What, node.In = ShowTables, p.container("a database's name")
	case p.accept("VIEWS"):
		node.What, node.In = ShowViews, p.container("a database's name")
	case p.accept("COLUMNS"):
		if node.What, node.In = ShowColumns, p.container("a table's name"); node.In == nil {
			panic(p.unexpected())
		}
		node.In = append(p.container("a database's name"), node.In...)
	case p.accept("FUNCTIONS"):
		node.What = ShowFunctions
	case p.accept("CREATE TABLE"):
		return &ShowCreate{Pos: node.Pos, Name: p.name("a table's name")}
	case p.accept("CREATE VIEW"):
		return &ShowCreate{Pos: node.Pos, Name: p.name("a view's name"), View: true}
	default:
		p.refuseObject(node.Pos, "SHOW")
		panic(p.unexpected())
	}
	node.Like = p.namePattern()
	return node
}

// container parses FROM name or IN name, and returns nil if neither comes next.
func (p *parser) container(what string) Name {
	if p.accept("FROM") || p.skip("IN") {
		return p.name(what)
	}
	return nil
}

func (p *parser) namePattern() *NamePattern {
	pattern := &NamePattern{Not: p.skip("NOT")}
	if pattern.IgnoreCase = p.skip("ILIKE"); !pattern.IgnoreCase && !p.accept("LIKE") {
		if pattern.Not {
			panic(p.unexpected())
		}
		return nil
	}
	pattern.Text = p.text()
	return pattern
}

func (p *parser) describe() *Describe {
	defer p.leave(p.enter())
	node := &Describe{Pos: p.advance()}
	if p.is("QUERY") && (p.atQuery(1) || p.peek(1).key == "(") {
		p.advance()
	}
	if p.atQuery(0) || p.is("(") {
		node.Query = p.query()
		return node
	}
	p.skip("TABLE")
	if p.peek(1).isName() {
		p.refuse("DESCRIBE ", "EXTENDED", "FORMATTED", "CATALOG", "DATABASE", "SCHEMA", "FUNCTION")
		p.skip("VIEW")
	}
	node.Table = p.name("a table's name")
	return node
}
