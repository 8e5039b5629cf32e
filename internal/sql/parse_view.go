package sql

func (p *parser) createView(pos Pos, replace bool) *CreateView {
	node := &CreateView{Pos: pos, OrReplace: replace, IfNotExists: p.ifNotExists(), Name: p.name("a view's name")}
	checkReplacing(pos, node.OrReplace, node.IfNotExists)
	if p.is("(") {
		node.Columns = p.columnNames()
	}
	if p.accept("COMMENT") {
		node.Comment = p.text()
	}
	p.refuse("CREATE VIEW with ", "TBLPROPERTIES", "WITH")
	p.expect("AS")
	start := p.tok.start
	node.Query = p.query()
	node.Text = p.lexer.text[start:p.end]
	if p.params > 0 {
		panic(syntaxError(pos, "found a parameter in a view, expected a value in its place"))
	}
	return node
}

func (p *parser) dropView() *DropView {
	node := &DropView{Pos: p.advance()}
	p.expect("VIEW")
	node.IfExists = p.skip("IF EXISTS")
	node.Name = p.name("a view's name")
	p.refuse("DROP VIEW with ", "CASCADE", "RESTRICT")
	return node
}
