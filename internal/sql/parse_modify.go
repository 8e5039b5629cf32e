package sql

// change parses a statement that writes rows, or returns nil if none comes next.
func (p *parser) change() Statement {
	switch p.tok.key {
	case "INSERT":
		return p.insert()
	case "UPDATE":
		return p.update()
	case "DELETE":
		return p.delete()
	case "MERGE":
		return p.merge()
	case "TRUNCATE":
		return p.truncate()
	}
	return nil
}

func (p *parser) update() *Update {
	defer p.leave(p.enter())
	node := &Update{Pos: p.advance(), Target: p.changedTable()}
	p.expect("SET")
	node.Set = commaList(p, p.assignment)
	if p.accept("FROM") {
		node.From = p.from()
	}
	node.Where = p.changedRows("UPDATE")
	return node
}

func (p *parser) delete() *Delete {
	defer p.leave(p.enter())
	node := &Delete{Pos: p.advance()}
	p.expect("FROM")
	node.Target = p.changedTable()
	if p.accept("USING") {
		node.Using = p.from()
	}
	node.Where = p.changedRows("DELETE")
	return node
}

func (p *parser) changedTable() *Table {
	name := p.name("a table's name")
	node := &Table{Pos: name.Position(), Name: name, Options: p.hints(nil)}
	if p.skip("AS") || !p.is("SET") && p.tok.isBareAlias() {
		node.Alias.Name = p.ident("an alias")
	}
	node.Options = distinctOptions(p.hints(node.Options))
	return node
}

// changedRows parses the WHERE that ends a statement, if there is one.
func (p *parser) changedRows(verb string) (where Expr) {
	if p.accept("WHERE") {
		where = p.expr()
	}
	p.refuse(verb+" with ", "RETURNING", "ORDER BY", "LIMIT")
	return where
}

func (p *parser) assignment() Assignment {
	p.refuseAs("SET of a list of columns", "(")
	column := p.name("a column name")
	p.expect("=")
	return Assignment{Column: column, Value: p.expr()}
}

func (p *parser) merge() *Merge {
	defer p.leave(p.enter())
	node := &Merge{Pos: p.advance()}
	p.refuse("MERGE ", "WITH SCHEMA EVOLUTION")
	p.expect("INTO")
	node.Target = p.changedTable()
	p.expect("USING")
	node.Source = p.joinedTable()
	p.expect("ON")
	node.On = p.expr()
	for pos := p.tok.pos; p.accept("WHEN"); pos = p.tok.pos {
		node.Clauses = append(node.Clauses, p.mergeClause(pos))
	}
	if node.Clauses == nil {
		panic(p.unexpected())
	}
	p.refuse("MERGE with ", "RETURNING")
	return node
}

func (p *parser) mergeClause(pos Pos) MergeClause {
	c := MergeClause{Pos: pos, When: Matched}
	if !p.accept("MATCHED") {
		p.expect("NOT MATCHED")
		if c.When = NotMatched; !p.skip("BY TARGET") && p.clause("BY SOURCE") {
			c.When = NotMatchedBySource
		}
	}
	if p.accept("AND") {
		c.Cond = p.expr()
	}
	p.expect("THEN")
	switch {
	case c.When == NotMatched && p.accept("INSERT"):
		c.Action = MergeInsert
		p.mergeInsert(&c)
	case c.When != NotMatched && p.clause("UPDATE SET"):
		c.Action = MergeUpdate
		if c.Star = c.When == Matched && p.accept("*"); !c.Star {
			c.Set = commaList(p, p.assignment)
		}
	case c.When != NotMatched && p.accept("DELETE"):
		c.Action = MergeDelete
	default:
		p.expect("DO NOTHING")
		c.Action = MergeNothing
	}
	return c
}

func (p *parser) mergeInsert(c *MergeClause) {
	if c.Star = p.accept("*"); c.Star {
		return
	}
	if p.is("(") {
		c.Columns = p.columnNames()
	}
	p.expect("VALUES")
	c.Values = parenthesised(p, func() []Expr { return commaList(p, p.expr) })
}

func (p *parser) truncate() *Truncate {
	defer p.leave(p.enter())
	node := &Truncate{Pos: p.advance()}
	p.skip("TABLE")
	node.Table = p.name("a table's name")
	node.Partition = p.partitionValues(true)
	return node
}

// partitionValues parses PARTITION (...), if it comes next.
func (p *parser) partitionValues(needsValues bool) []PartitionValue {
	if !p.skip("PARTITION") {
		return nil
	}
	entry := func() PartitionValue {
		v := PartitionValue{Column: p.columnName()}
		if needsValues || p.is("=") {
			p.expect("=")
			v.Value = p.expr()
		}
		return v
	}
	return parenthesised(p, func() []PartitionValue { return commaList(p, entry) })
}
