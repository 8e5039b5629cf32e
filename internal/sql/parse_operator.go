package sql

// precedence says how tightly an operator binds. The order is DuckDB's, which is PostgreSQL's.
type precedence int

const (
	precNone precedence = iota
	precOr
	precAnd
	precNot
	precIs
	precCompare
	precPredicate // BETWEEN, IN, LIKE
	precOther     // || and the bit operators
	precAdd
	precMul
	precPow
	precAtZone
	precSign
	precPostfix // ::, [] and .
)

// infix returns the precedence of the operator that comes next, and its Op if it has one.
func (p *parser) infix() (precedence, Op) {
	switch key := p.tok.key; key {
	case "OR":
		return precOr, OpOr
	case "AND":
		return precAnd, OpAnd
	case "IS", "ISNULL", "NOTNULL":
		return precIs, ""
	case "=", "==":
		return precCompare, OpEq
	case "<>", "!=":
		return precCompare, OpNe
	case "<", "<=", ">", ">=":
		return precCompare, Op(key)
	case "NOT", "BETWEEN", "IN", "LIKE", "ILIKE":
		return precPredicate, ""
	case "SIMILAR", "REGEXP", "RLIKE":
		if p.at("SIMILAR TO") || key != "SIMILAR" && p.operandFollows() {
			return precPredicate, ""
		}
	case "->", "->>":
		return precOther, ""
	case "||", "&", "|", "<<", ">>":
		return precOther, Op(key)
	case "+", "-":
		return precAdd, Op(key)
	case "*", "/", "//", "%":
		return precMul, Op(key)
	case "^", "**":
		return precPow, OpPow
	case "AT":
		if p.at("AT TIME") {
			return precAtZone, ""
		}
	case "::", "[", ".":
		if !p.at(". *") {
			return precPostfix, ""
		}
	case "COLLATE", "GLOB", "OVERLAPS", "DIV", "XOR", "~", "=>":
		p.refuseOperator()
	}
	return precNone, ""
}

// refuseOperator fails at an operator of another dialect. A word with no operand after it is an alias.
func (p *parser) refuseOperator() {
	p.refuseAs("a named argument (=>)", "=>")
	p.refuse("", "COLLATE")
	if p.tok.kind == symbolToken || p.operandFollows() {
		panic(unsupported(p.tok.pos, "the operator "+p.tok.key))
	}
}

func (p *parser) operandFollows() bool {
	next := p.peek(1)
	return next.key == "(" || next.isName() || next.key == "" && next.kind != endToken
}

func (p *parser) expr() Expr { return p.exprAbove(precNone) }

// exprAbove parses an expression whose operators all bind more tightly than floor.
func (p *parser) exprAbove(floor precedence) Expr {
	defer p.leave(p.enter())
	left := p.prefix()
	for {
		prec, op := p.infix()
		if prec <= floor {
			return left
		}
		p.deepen()
		switch prec {
		case precOr, precAnd:
			left = p.logical(left, op, prec)
		case precIs:
			left = p.isTest(left)
		case precCompare:
			left = p.comparison(left, op)
		case precPredicate:
			left = p.predicate(left)
		case precAtZone:
			pos := p.tok.pos
			p.expect("AT TIME ZONE")
			left = &Call{Pos: pos, Name: "timezone", Args: []Expr{p.exprAbove(prec), left}}
		case precPostfix:
			left = p.postfix(left)
		default:
			left = p.binary(left, op, prec)
		}
	}
}

var arrowFunctions = map[string]string{"->": "json_extract", "->>": "json_extract_string"}

func (p *parser) binary(left Expr, op Op, prec precedence) Expr {
	if op == "" {
		name := arrowFunctions[p.tok.key]
		return &Call{Pos: p.advance(), Name: name, Args: []Expr{left, p.exprAbove(prec)}}
	}
	return &Binary{Pos: p.advance(), Op: op, Left: left, Right: p.exprAbove(prec)}
}

// prefix parses an operand with the operators before it.
func (p *parser) prefix() Expr {
	switch p.tok.key {
	case "NOT":
		return p.unary(OpNot, precNot)
	case "~":
		return p.unary(OpBitNot, precOther)
	case "+":
		return p.unary(OpAdd, precSign)
	case "-":
		// A cast binds more tightly than a sign, so the sign of -1::TEXT is not the number's.
		if p.peek(1).isNumber() && p.peek(2).key != "::" {
			return p.negativeNumber()
		}
		return p.unary(OpSub, precSign)
	}
	return p.primary()
}

func (p *parser) unary(op Op, prec precedence) Expr {
	return &Unary{Pos: p.advance(), Op: op, Operand: p.exprAbove(prec)}
}

func (p *parser) logical(first Expr, op Op, prec precedence) Expr {
	node := &Logical{Pos: p.tok.pos, Op: op, Operands: []Expr{first}}
	for p.skip(string(op)) {
		node.Operands = append(node.Operands, p.exprAbove(prec))
	}
	return node
}

func (p *parser) isTest(operand Expr) Expr {
	node := &Is{Pos: p.tok.pos, Operand: operand, Not: p.is("NOTNULL"), Test: IsNull}
	if p.skip("ISNULL") || p.skip("NOTNULL") {
		return node
	}
	p.expect("IS")
	node.Not = p.accept("NOT")
	switch {
	case p.accept("NULL"), p.skip("UNKNOWN"):
	case p.accept("TRUE"):
		node.Test = IsTrue
	case p.accept("FALSE"):
		node.Test = IsFalse
	default:
		p.expect("DISTINCT FROM")
		op := OpDistinct
		if node.Not {
			op = OpNotDistinct
		}
		return &Binary{Pos: node.Pos, Op: op, Left: operand, Right: p.exprAbove(precIs)}
	}
	return node
}

func (p *parser) comparison(left Expr, op Op) Expr {
	pos := p.advance()
	if quantifier := p.tok.key; p.skip("ANY") || p.skip("SOME") || p.skip("ALL") {
		if p.is("(") && !p.atQuery(1) && p.peek(1).key != "(" {
			panic(unsupported(pos, quantifier+" of anything but a subquery"))
		}
		return &Quantified{Pos: pos, Operand: left, Op: op, All: quantifier == "ALL", Query: parenthesised(p, p.query)}
	}
	node := &Binary{Pos: pos, Op: op, Left: left, Right: p.exprAbove(precCompare)}
	// Whoever writes 1 < x < 9 does not mean (1 < x) < 9.
	if prec, _ := p.infix(); prec == precCompare {
		panic(p.unexpected("AND or OR between two comparisons"))
	}
	return node
}

func (p *parser) predicate(operand Expr) Expr {
	pos := p.tok.pos
	not := p.skip("NOT")
	p.refuse("", "GLOB", "BETWEEN SYMMETRIC")
	switch ignoreCase := p.is("ILIKE"); {
	case p.accept("BETWEEN"):
		low := p.exprAbove(precPredicate)
		p.expect("AND")
		return &Between{Pos: pos, Operand: operand, Not: not, Low: low, High: p.exprAbove(precPredicate)}
	case p.accept("IN"):
		query, list := p.queryOrList()
		if query != nil {
			return &InQuery{Pos: pos, Operand: operand, Not: not, Query: query}
		}
		return &InList{Pos: pos, Operand: operand, Not: not, List: list}
	case p.accept("LIKE"), p.accept("ILIKE"):
		p.refuse("LIKE ", "ANY", "SOME", "ALL")
		node := &Like{Pos: pos, Operand: operand, Not: not, IgnoreCase: ignoreCase, Pattern: p.exprAbove(precPredicate)}
		if p.skip("ESCAPE") {
			node.Escape = p.exprAbove(precPredicate)
		} else if p.skip("{ ESCAPE") {
			node.Escape = p.expr()
			p.expect("}")
		}
		return node
	case p.skip("SIMILAR TO"):
		return p.match(pos, "regexp_full_match", operand, not)
	case p.skip("REGEXP"), p.skip("RLIKE"):
		return p.match(pos, "regexp_matches", operand, not)
	}
	panic(p.unexpected())
}

// match parses the pattern of an operator that stands for a function.
func (p *parser) match(pos Pos, function string, operand Expr, not bool) Expr {
	call := &Call{Pos: pos, Name: function, Args: []Expr{operand, p.exprAbove(precPredicate)}}
	if not {
		return &Unary{Pos: pos, Op: OpNot, Operand: call}
	}
	return call
}

func (p *parser) postfix(operand Expr) Expr {
	pos := p.tok.pos
	switch {
	case p.skip("::"):
		return p.casts.add(Cast{Pos: pos, Operand: operand, Type: p.dataType()})
	case p.skip("."):
		return &FieldAccess{Pos: pos, Operand: operand, Field: p.label()}
	}
	p.expect("[")
	index := p.boundBefore(":", "1")
	var node Expr = &Subscript{Pos: pos, Operand: operand, Index: index}
	if p.skip(":") {
		node = &Call{Pos: pos, Name: "array_slice", Args: []Expr{operand, index, p.boundBefore("]", "-1")}}
	}
	p.expect("]")
	return node
}

// boundBefore parses an end of a slice, which may be left out.
func (p *parser) boundBefore(next, omitted string) Expr {
	if p.is(next) {
		return &Literal{Pos: p.tok.pos, Kind: IntegerLiteral, Text: omitted}
	}
	return p.expr()
}
