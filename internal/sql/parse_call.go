package sql

import "strings"

// keywordCall parses a word and parentheses that have a grammar of their own. It returns nil at a
// plain call.
func (p *parser) keywordCall() Expr {
	switch p.tok.key {
	case "TRY_CAST":
		return p.cast()
	case "EXISTS":
		return &Exists{Pos: p.advance(), Query: parenthesised(p, p.query)}
	case "ROW":
		return &Row{Pos: p.advance(), Fields: p.enclosedList("(", ")")}
	case "ARRAY":
		if p.atQuery(2) {
			panic(unsupported(p.tok.pos, "ARRAY of a subquery"))
		}
		return &Array{Pos: p.advance(), Elems: p.enclosedList("(", ")")}
	case "EXTRACT":
		return p.specialCall(p.extractArgs)
	case "SUBSTRING":
		return p.specialCall(p.substringArgs)
	case "POSITION":
		return p.specialCall(p.positionArgs)
	case "TRIM":
		return p.specialCall(p.trimArgs)
	case "TIMESTAMPADD", "TIMESTAMPDIFF", "DATEADD", "DATEDIFF":
		if intervalUnit(p.peek(2)) != "" && p.peek(3).key == "," {
			return p.unitCall()
		}
	case "LEFT", "RIGHT", "ISNULL":
		return p.call(Name{p.label()})
	}
	return nil
}

// specialCall parses a call whose arguments, read by args, also decide which function it is.
func (p *parser) specialCall(args func() (name string, args []Expr)) Expr {
	node := &Call{Pos: p.advance()}
	p.expect("(")
	node.Name, node.Args = args()
	p.expect(")")
	return node
}

// unitCall parses a call whose first argument is a bare unit, as in TIMESTAMPADD(DAY, 1, t).
func (p *parser) unitCall() Expr {
	name := strings.ToLower(p.tok.key)
	return p.specialCall(func() (string, []Expr) {
		unit := p.label()
		args := p.moreArgs(&Literal{Pos: unit.Pos, Kind: StringLiteral, Text: strings.ToLower(unit.Name)})
		if len(args) == 2 { // DATEDIFF(day, start) reads a column
			args[0] = &Column{Pos: unit.Pos, Name: Name{unit}}
		}
		return name, args
	})
}

// rowLiteral parses {'name': value, ...}.
func (p *parser) rowLiteral() Expr {
	node := &Call{Pos: p.advance(), Name: "named_struct"}
	for more := true; more; more = p.accept(",") {
		if p.tok.kind != stringToken && !p.tok.isName() {
			panic(p.unexpected("a field's name"))
		}
		node.Args = append(node.Args, p.literal(StringLiteral, p.tok.text))
		p.expect(":")
		node.Args = append(node.Args, p.expr())
	}
	p.expect("}")
	return node
}

// moreArgs parses the arguments after the first in a special call that is written with commas.
func (p *parser) moreArgs(first Expr) []Expr {
	args := []Expr{first}
	for p.accept(",") {
		args = append(args, p.expr())
	}
	return args
}

func (p *parser) extractArgs() (string, []Expr) {
	if !p.tok.isName() && p.tok.kind != stringToken {
		panic(p.unexpected("a date part such as YEAR"))
	}
	part := p.literal(StringLiteral, strings.ToLower(p.tok.text))
	p.expect("FROM")
	return "date_part", []Expr{part, p.expr()}
}

func (p *parser) substringArgs() (string, []Expr) {
	args := []Expr{p.expr()}
	switch {
	case p.accept("FROM"):
		args = append(args, p.expr())
	case p.is("FOR"):
		args = append(args, &Literal{Pos: p.tok.pos, Kind: IntegerLiteral, Text: "1"})
	default:
		return "substring", p.moreArgs(args[0])
	}
	if p.accept("FOR") {
		args = append(args, p.expr())
	}
	return "substring", args
}

func (p *parser) positionArgs() (string, []Expr) {
	needle := p.exprAbove(precPredicate)
	if p.accept("IN") {
		return "strpos", []Expr{p.expr(), needle}
	}
	return "position", p.moreArgs(needle)
}

func (p *parser) trimArgs() (string, []Expr) {
	name := "trim"
	switch {
	case p.skip("LEADING"):
		name = "ltrim"
	case p.skip("TRAILING"):
		name = "rtrim"
	default:
		p.skip("BOTH")
	}
	if p.skip("FROM") {
		return name, []Expr{p.expr()}
	}
	first := p.expr()
	if p.accept("FROM") {
		return name, []Expr{p.expr(), first}
	}
	return name, p.moreArgs(first)
}

// call parses what follows a function's name.
func (p *parser) call(name Name) Expr {
	node := &Call{Pos: name.Position(), Name: strings.ToLower(name.String())}
	p.expect("(")
	if node.Star = p.skip("*"); !node.Star && !p.is(")") {
		p.callArgs(node)
	}
	p.expect(")")
	if p.skip("WITHIN GROUP") {
		p.expect("( ORDER BY")
		node.WithinGroup = commaList(p, p.orderItem)
		p.expect(")")
	}
	if p.skip("FILTER (") {
		p.expect("WHERE")
		node.Filter = p.expr()
		p.expect(")")
	}
	// Without OVER the words belong to an enclosing call: lag(sum(x) IGNORE NULLS).
	if p.at("IGNORE NULLS OVER") || p.at("RESPECT NULLS OVER") {
		p.nullTreatment(node)
	}
	if p.skip("OVER") {
		node.Over = p.over()
	}
	return node
}

func (p *parser) callArgs(node *Call) {
	if node.Distinct = p.skip("DISTINCT"); !node.Distinct {
		p.skip("ALL")
	}
	node.Args = p.exprList()
	if p.is("ORDER") {
		p.expect("ORDER BY")
		node.OrderBy = commaList(p, p.orderItem)
	}
	p.nullTreatment(node)
}

func (p *parser) nullTreatment(node *Call) {
	if !node.IgnoreNulls && !p.skip("RESPECT NULLS") {
		node.IgnoreNulls = p.skip("IGNORE NULLS")
	}
}

func (p *parser) over() *Window {
	if p.is("(") {
		return p.window()
	}
	defer p.leave(p.enter())
	base := p.ident(`a window's name or "("`)
	return &Window{Pos: base.Pos, Base: base}
}

// window parses a window's definition, in parentheses.
func (p *parser) window() *Window {
	defer p.leave(p.enter())
	node := &Window{Pos: p.tok.pos}
	p.expect("(")
	if p.tok.isName() && !p.is("PARTITION") && !p.atFrame() {
		node.Base = p.label()
	}
	if p.clause("PARTITION BY") {
		node.PartitionBy = p.exprList()
	}
	if p.clause("ORDER BY") {
		node.OrderBy = commaList(p, p.orderItem)
	}
	if unit := FrameUnit(p.tok.key); p.accept("ROWS") || p.accept("RANGE") || p.accept("GROUPS") {
		node.Frame = p.frame(unit)
	}
	p.expect(")")
	return node
}

func (p *parser) atFrame() bool { return p.is("ROWS") || p.is("RANGE") || p.is("GROUPS") }

func (p *parser) frame(unit FrameUnit) *Frame {
	pos, frame := p.tok.pos, &Frame{Unit: unit, End: FrameBound{Kind: CurrentRow}}
	between := p.accept("BETWEEN")
	frame.Start = p.frameBound(Preceding)
	if between {
		p.expect("AND")
		frame.End = p.frameBound(Following)
	}
	if start, end := frame.Start.Kind, frame.End.Kind; start != end && (start == Following || end == Preceding) {
		panic(syntaxError(pos, "found a frame from %s to %s, expected its start before its end", start, end))
	}
	p.refuse("a window frame with ", "EXCLUDE")
	return frame
}

// frameBound parses one end of a frame, which can be UNBOUNDED only on the given side.
func (p *parser) frameBound(unbounded BoundKind) FrameBound {
	if p.accept("CURRENT ROW") {
		return FrameBound{Kind: CurrentRow}
	}
	if p.accept("UNBOUNDED") {
		p.expect(string(unbounded))
		return FrameBound{Kind: unbounded}
	}
	offset := p.expr()
	if p.accept("PRECEDING") {
		return FrameBound{Kind: Preceding, Offset: offset}
	}
	p.expect("FOLLOWING")
	return FrameBound{Kind: Following, Offset: offset}
}
