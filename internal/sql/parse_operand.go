package sql

import (
	"slices"
	"strconv"
	"strings"
)

// primary parses an operand that has no operator outside its brackets.
func (p *parser) primary() Expr {
	if kind := literalKinds[p.tok.kind]; kind != "" {
		return p.literal(kind, p.tok.text)
	}
	switch p.tok.kind {
	case paramToken:
		return p.param()
	case wordToken:
		if node := p.keywordOperand(); node != nil {
			return node
		}
	case symbolToken:
		if p.is("{") && p.peek(2).key == ":" {
			return p.rowLiteral()
		}
		return p.bracketed()
	}
	if !p.tok.isName() {
		panic(p.unexpected("an expression"))
	}
	name := p.name("an expression")
	if p.is("(") {
		return p.call(name)
	}
	return &Column{Pos: name.Position(), Name: name}
}

// literal makes a constant of the current token.
func (p *parser) literal(kind LiteralKind, text string) *Literal {
	return p.literals.add(Literal{Pos: p.advance(), Kind: kind, Text: text})
}

func (p *parser) negativeNumber() *Literal {
	start := p.tok.start
	pos := p.advance()
	text := p.lexer.text[start:p.tok.end]
	if len(text) > 1+len(p.tok.text) {
		text = "-" + p.tok.text
	}
	node := p.literal(literalKinds[p.tok.kind], text)
	node.Pos = pos
	return node
}

func (p *parser) param() *Param {
	digits, numbered := strings.CutPrefix(p.tok.text, "$")
	if p.params > 0 && numbered != p.numbered {
		panic(p.unexpected("a parameter like those before it: ? and $1 cannot be mixed"))
	}
	number := p.params + 1
	if numbered {
		number, _ = strconv.Atoi(digits) // too many digits give the largest int
	}
	if number == 0 {
		panic(p.unexpected("a parameter from $1 up"))
	}
	if number > MaxParams {
		panic(overLimit(p.tok.pos, "the statement has more than %d parameters", MaxParams))
	}
	p.params, p.numbered = max(p.params, number), numbered
	return p.markers.add(Param{Pos: p.advance(), Index: number - 1})
}

// keywordOperand parses an operand that starts with a keyword. It returns nil at a plain name.
func (p *parser) keywordOperand() Expr {
	switch p.tok.key {
	case "NULL":
		return p.literal(NullLiteral, "")
	case "TRUE":
		return p.literal(BoolLiteral, "true")
	case "FALSE":
		return p.literal(BoolLiteral, "false")
	case "CASE":
		return p.caseExpr()
	case "CAST":
		return p.cast()
	}
	next := p.peek(1).key
	switch {
	case next == ".":
		return nil
	case p.is("INTERVAL") && p.atIntervalValue():
		return p.interval()
	case next == "(":
		return p.keywordCall()
	case p.at("ARRAY ["):
		return &Array{Pos: p.advance(), Elems: p.enclosedList("[", "]")}
	case p.at("MAP ["):
		return &Call{Pos: p.advance(), Name: "map", Args: p.enclosedList("[", "]")}
	case p.atTypedLiteral():
		dataType := p.dataType()
		text := Literal{Pos: p.tok.pos, Kind: StringLiteral}
		text.Text = p.text()
		return p.casts.add(Cast{Pos: dataType.Pos, Operand: p.literals.add(text), Type: dataType})
	case bareFunctions[p.tok.key]:
		name := p.label()
		return &Call{Pos: name.Pos, Name: strings.ToLower(name.Name)}
	}
	p.refuseAs("DEFAULT as a value", "DEFAULT")
	return nil
}

// bareFunctions are called without parentheses.
var bareFunctions = wordSet(`CURRENT_CATALOG CURRENT_DATE CURRENT_SCHEMA CURRENT_TIME CURRENT_TIMESTAMP
	CURRENT_USER LOCALTIME LOCALTIMESTAMP`)

func (p *parser) atTypedLiteral() bool {
	if (p.is("TIME") || p.is("TIMESTAMP")) && p.atZone(1) {
		return true
	}
	return p.peek(1).kind == stringToken && p.tok.isName()
}

// bracketed parses an operand that starts with a symbol.
func (p *parser) bracketed() Expr {
	pos := p.tok.pos
	switch p.tok.key {
	case "[":
		return &Array{Pos: pos, Elems: p.enclosedList("[", "]")}
	case "(":
		query, list := p.queryOrList()
		if query != nil {
			return &Subquery{Pos: pos, Query: query}
		}
		if len(list) == 1 {
			return list[0]
		}
		return &Row{Pos: pos, Fields: list}
	case "{":
		return p.escapedValue()
	}
	panic(p.unexpected("an expression"))
}

// queryOrList parses parentheses around a query or around expressions, and returns one of the two.
func (p *parser) queryOrList() (*Query, []Expr) {
	if p.is("(") && p.atQuery(1) {
		return parenthesised(p, p.query), nil
	}
	p.expect("(")
	list := p.exprList()
	if first, ok := list[0].(*Subquery); ok && len(list) == 1 {
		return p.closeQuery(first.Query), nil
	}
	p.expect(")")
	return nil, list
}

// exprList parses one or more expressions. It is commaList without an allocation for each list.
func (p *parser) exprList() []Expr {
	start := len(p.pending)
	for more := true; more; more = p.accept(",") {
		item := p.expr()
		if len(p.pending) == cap(p.pending) {
			p.pending = slices.Grow(p.pending, len(p.pending)) // append grows a long list by only a quarter
		}
		p.pending = append(p.pending, item)
	}
	list := p.lists.take(len(p.pending) - start)
	copy(list, p.pending[start:])
	p.pending = p.pending[:start]
	return list
}

// enclosedList parses brackets around any number of expressions.
func (p *parser) enclosedList(opening, closing string) []Expr {
	p.expect(opening)
	if p.accept(closing) {
		return nil
	}
	list := p.exprList()
	p.expect(closing)
	return list
}

func (p *parser) caseExpr() Expr {
	node := &Case{Pos: p.advance()}
	if !p.accept("WHEN") {
		node.Operand = p.expr()
		p.expect("WHEN")
	}
	for more := true; more; more = p.accept("WHEN") {
		cond := p.expr()
		p.expect("THEN")
		node.Whens = append(node.Whens, When{Cond: cond, Result: p.expr()})
	}
	if p.accept("ELSE") {
		node.Else = p.expr()
	}
	p.expect("END")
	return node
}

func (p *parser) cast() Expr {
	node := p.casts.add(Cast{Try: p.is("TRY_CAST")})
	node.Pos = p.advance()
	p.expect("(")
	node.Operand = p.expr()
	p.expect("AS")
	node.Type = p.dataType()
	p.expect(")")
	return node
}

var intervalUnits = wordSet(`MILLENNIUM CENTURY DECADE YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MILLISECOND
	MICROSECOND NANOSECOND`)

// intervalUnit returns the unit that t names, in the singular, or nothing.
func intervalUnit(t *token) string {
	if unit := strings.TrimSuffix(t.key, "S"); intervalUnits[unit] {
		return unit
	}
	return ""
}

// atIntervalValue tells the keyword INTERVAL from a column of that name.
func (p *parser) atIntervalValue() bool {
	next := p.peek(1)
	if next.key == "-" || next.key == "+" {
		return p.peek(2).isNumber() && intervalUnit(p.peek(3)) != ""
	}
	return next.kind == stringToken || next.kind == paramToken || next.isNumber() || next.key == "("
}

func (p *parser) interval() Expr {
	node := &Interval{Pos: p.advance()}
	holdsUnits := p.tok.kind == stringToken
	node.Value = p.exprAbove(precPostfix)
	if node.Unit = intervalUnit(&p.tok); node.Unit == "" {
		if !holdsUnits {
			panic(p.unexpected("a unit such as DAY"))
		}
		return node
	}
	p.advance()
	if p.is("(") { // DAY (3) only makes room for the digits
		parenthesised(p, p.typeParam)
	}
	p.refuseAs("an interval with a range of units", "TO")
	return node
}
