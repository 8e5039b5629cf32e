package sql

// atQuery reports whether a query without parentheses starts n tokens ahead.
func (p *parser) atQuery(n int) bool {
	key := p.peek(n).key
	return key == "SELECT" || key == "WITH" || key == "VALUES" && p.peek(n+1).key == "("
}

func (p *parser) query() *Query {
	defer p.leave(p.enter())
	node, start, bare := &Query{Pos: p.tok.pos}, p.tok.start, !p.is("(")
	if p.accept("WITH") {
		node.Recursive = p.peek(1).isName() && p.skip("RECURSIVE")
		node.With = commaList(p, p.cte)
		p.refuse("WITH before ", "INSERT", "UPDATE", "DELETE", "MERGE")
	}
	node.Body = p.bodyAbove(0)
	if p.orderAndLimit(node); bare {
		node.Written = p.lexer.text[start:p.end]
	}
	return node
}

// closeQuery parses the rest of "((first) ...)" up to its last parenthesis. The caller could not tell
// that the outer parentheses held a query, and has read (first) as a value or as a table.
func (p *parser) closeQuery(first *Query) *Query {
	if p.accept(")") {
		return first
	}
	// These are the two levels that query and bodyAbove would have entered.
	p.depth += 2
	node := &Query{Pos: first.Pos, Body: p.setOps(first, 0)}
	p.orderAndLimit(node)
	p.depth -= 2
	p.expect(")")
	return node
}

func (p *parser) cte() CTE {
	cte := CTE{Name: p.ident("a name for the query")}
	if p.is("(") {
		cte.Columns = p.columnNames()
	}
	p.expect("AS")
	// These only advise an optimiser.
	_ = p.skip("MATERIALIZED") || p.skip("NOT MATERIALIZED")
	cte.Query = parenthesised(p, p.query)
	return cte
}

var setPrecedence = map[SetOperator]int{Union: 1, Except: 1, Intersect: 2}

// bodyAbove parses a body whose set operators all bind more tightly than floor.
func (p *parser) bodyAbove(floor int) QueryBody {
	defer p.leave(p.enter())
	switch pos := p.tok.pos; {
	case p.accept("SELECT"):
		return p.setOps(p.selectBody(pos), floor)
	case p.accept("VALUES"):
		return p.setOps(p.values(pos), floor)
	}
	return p.setOps(parenthesised(p, p.query), floor)
}

func (p *parser) setOps(left QueryBody, floor int) QueryBody {
	for {
		op := SetOperator(p.tok.key)
		if setPrecedence[op] <= floor {
			return left
		}
		p.deepen()
		node := &SetOp{Pos: p.advance(), Op: op, Left: left}
		if node.All = p.accept("ALL"); !node.All {
			p.skip("DISTINCT")
		}
		p.refuse(string(op)+" ", "BY NAME", "CORRESPONDING")
		node.Right = p.bodyAbove(setPrecedence[op])
		left = node
	}
}

// values parses the rows after VALUES.
func (p *parser) values(pos Pos) *Values {
	node := &Values{Pos: pos}
	for more := true; more; more = p.accept(",") {
		start := p.tok.pos
		p.expect("(")
		row := p.exprList()
		p.expect(")")
		if node.Rows = append(node.Rows, row); len(row) != len(node.Rows[0]) {
			panic(syntaxError(start, "found a row of length %d, expected %d as in the first", len(row), len(node.Rows[0])))
		}
	}
	return node
}

// selectBody parses what follows SELECT.
func (p *parser) selectBody(pos Pos) *Select {
	node := &Select{Pos: pos}
	if p.skip("DISTINCT ON") {
		p.expect("(")
		node.DistinctOn = p.exprList()
		p.expect(")")
	} else if node.Distinct = p.skip("DISTINCT"); !node.Distinct {
		p.skip("ALL")
	}
	node.Items = commaList(p, p.selectItem)
	p.refuse("SELECT ", "INTO")
	if p.accept("FROM") {
		node.From = p.from()
	}
	if p.accept("WHERE") {
		node.Where = p.expr()
	}
	if p.clause("GROUP BY") {
		if node.GroupByAll = p.skip("ALL"); !node.GroupByAll {
			node.GroupBy = commaList(p, p.groupItem)
		}
		p.refuse("GROUP BY ... ", "WITH ROLLUP", "WITH CUBE")
	}
	if p.accept("HAVING") {
		node.Having = p.expr()
	}
	if p.skip("WINDOW") {
		node.Windows = commaList(p, p.namedWindow)
	}
	if p.skip("QUALIFY") {
		node.Qualify = p.expr()
	}
	return node
}

func (p *parser) selectItem() SelectItem {
	if p.is("*") {
		return p.star(&Star{Pos: p.tok.pos})
	}
	start := p.tok.start
	item := SelectItem{Expr: p.expr()}
	item.Written = p.lexer.text[start:p.end]
	if column, ok := item.Expr.(*Column); ok && p.skip(".") {
		return p.star(&Star{Pos: column.Pos, Table: column.Name})
	}
	if p.skip("AS") || p.tok.isBareAlias() {
		item.Alias = p.label()
	}
	return item
}

func (p *parser) star(node *Star) SelectItem {
	defer p.leave(p.enter())
	p.expect("*")
	p.refuse("* ", "EXCLUDE", "EXCEPT", "REPLACE", "RENAME")
	return SelectItem{Expr: node}
}

func (p *parser) groupItem() Expr {
	node := &GroupingSet{Pos: p.tok.pos}
	switch {
	case p.skip("ROLLUP ("):
		node.Kind = Rollup
	case p.skip("CUBE ("):
		node.Kind = Cube
	case p.skip("GROUPING SETS ("):
		node.Kind = GroupingSets
	case !p.at("( )"):
		return p.expr()
	}
	defer p.leave(p.enter())
	if node.Kind == "" {
		return &Row{Pos: node.Pos, Fields: p.enclosedList("(", ")")}
	}
	if node.Kind == GroupingSets {
		node.Items = commaList(p, p.groupItem)
	} else {
		node.Items = p.exprList()
	}
	p.expect(")")
	return node
}

func (p *parser) namedWindow() NamedWindow {
	name := p.ident("a window's name")
	p.expect("AS")
	return NamedWindow{Name: name, Window: p.window()}
}

func (p *parser) orderAndLimit(node *Query) {
	if p.clause("ORDER BY") {
		if p.skip("ALL") {
			all := p.direction(nil)
			node.OrderByAll = &all
		} else {
			node.OrderBy = commaList(p, p.orderItem)
		}
	}
	limited := p.limit(node)
	if p.skip("OFFSET") {
		node.Offset = p.expr()
		_ = p.skip("ROWS") || p.skip("ROW")
		if !limited {
			p.limit(node)
		}
	}
	p.refuse("", "FOR UPDATE", "FOR SHARE")
}

func (p *parser) orderItem() OrderItem { return p.direction(p.expr()) }

// direction parses what follows a sort key.
func (p *parser) direction(key Expr) OrderItem {
	item := OrderItem{Expr: key, Desc: !p.accept("ASC") && p.accept("DESC")}
	if p.skip("NULLS") {
		if item.Nulls = NullsFirst; !p.accept("FIRST") {
			p.expect("LAST")
			item.Nulls = NullsLast
		}
	}
	return item
}

// limit parses LIMIT or FETCH, and reports whether there was one.
func (p *parser) limit(node *Query) bool {
	switch {
	case p.accept("LIMIT"):
		if !p.skip("ALL") {
			node.Limit = p.expr()
		}
		p.refuse("a limit in ", "PERCENT")
	case p.is("{"):
		p.escapedLimit(node)
	case p.skip("FETCH"):
		node.Limit = p.fetchCount()
	default:
		return false
	}
	return true
}

func (p *parser) fetchCount() Expr {
	if !p.accept("FIRST") {
		p.expect("NEXT")
	}
	var count Expr = &Literal{Pos: p.tok.pos, Kind: IntegerLiteral, Text: "1"}
	if !p.is("ROW") && !p.is("ROWS") {
		count = p.expr()
	}
	p.refuse("a limit in ", "PERCENT")
	if !p.skip("ROW") {
		p.expect("ROWS")
	}
	p.refuse("FETCH ", "WITH TIES")
	p.expect("ONLY")
	return count
}
