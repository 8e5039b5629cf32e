package sql

import "strings"

// JDBC and ODBC have escapes in braces, which a driver is meant to translate. The Flight SQL drivers
// pass them on, so they are read here, into the nodes of the SQL that they stand for.

var escapeLiteralTypes = map[string]string{"D": "DATE", "T": "TIME", "TS": "TIMESTAMP"}

// escapeTypes are the targets of {fn CONVERT}, without their optional SQL_. FLOAT is a double there.
var escapeTypes = map[string]string{
	"BIT": "BOOLEAN", "BOOLEAN": "BOOLEAN",
	"TINYINT": "TINYINT", "SMALLINT": "SMALLINT", "INTEGER": "INT", "BIGINT": "BIGINT",
	"REAL": "FLOAT", "FLOAT": "DOUBLE", "DOUBLE": "DOUBLE", "DECIMAL": "DECIMAL", "NUMERIC": "DECIMAL",
	"CHAR": "STRING", "VARCHAR": "STRING", "LONGVARCHAR": "STRING",
	"NCHAR": "STRING", "NVARCHAR": "STRING", "LONGNVARCHAR": "STRING",
	"WCHAR": "STRING", "WVARCHAR": "STRING", "WLONGVARCHAR": "STRING",
	"BINARY": "BYTES", "VARBINARY": "BYTES", "LONGVARBINARY": "BYTES",
	"DATE": "DATE", "TIME": "TIME", "TIMESTAMP": "TIMESTAMP",
	"TYPE_DATE": "DATE", "TYPE_TIME": "TIME", "TYPE_TIMESTAMP": "TIMESTAMP",
}

// escapedValue parses {d '...'}, {t '...'}, {ts '...'}, {interval ...} or {fn ...}.
func (p *parser) escapedValue() Expr {
	p.advance()
	var node Expr
	switch {
	case escapeLiteralTypes[p.tok.key] != "":
		node = p.escapedLiteral()
	case p.is("INTERVAL"):
		node = p.interval()
	case p.skip("FN"):
		node = p.escapedCall()
	default:
		panic(p.unexpected("fn, d, t, ts or interval, or a field's name and a colon"))
	}
	p.expect("}")
	return node
}

func (p *parser) escapedLiteral() Expr {
	target := p.types.add(Type{Pos: p.tok.pos, Name: escapeLiteralTypes[p.tok.key]})
	p.advance()
	text := Literal{Pos: p.tok.pos, Kind: StringLiteral}
	text.Text = p.text()
	const microDigits, nanoDigits = 6, 9
	if _, fraction, _ := strings.Cut(text.Text, "."); target.Name == "TIMESTAMP" && len(fraction) > microDigits {
		target.Params = []int{nanoDigits}
	}
	p.deepen()
	return p.casts.add(Cast{Pos: target.Pos, Operand: p.literals.add(text), Type: target})
}

// escapedCall parses what follows {fn, which may be a call of any function.
func (p *parser) escapedCall() Expr {
	switch {
	case p.at("CONVERT ("):
		return p.escapedConvert()
	case p.at("TIMESTAMPADD ("), p.at("TIMESTAMPDIFF ("):
		name := strings.ToLower(p.tok.key)
		return p.specialCall(func() (string, []Expr) { return name, p.moreArgs(p.escapedUnit()) })
	case p.tok.kind != wordToken || p.peek(1).key != "(" && !bareFunctions[p.tok.key]:
		panic(p.unexpected("a call of a function"))
	}
	node := p.primary()
	if call, ok := node.(*Call); ok {
		return p.standardMeaning(call)
	}
	return node
}

// standardMeaning rewrites the calls that JDBC and ODBC define otherwise than flightd's functions.
func (p *parser) standardMeaning(call *Call) Expr {
	unary := len(call.Args) == 1
	switch {
	case call.Name == "now" || call.Name == "current_timestamp":
		call.Name = "localtimestamp"
	case call.Name == "log" && unary:
		call.Name = "ln"
	case call.Name == "space" && unary:
		call.Name, call.Args = "repeat", []Expr{&Literal{Pos: call.Pos, Kind: StringLiteral, Text: " "}, call.Args[0]}
	case call.Name == "length" && unary: // without trailing blanks
		p.deepen()
		call.Args = []Expr{&Call{Pos: call.Pos, Name: "rtrim", Args: call.Args}}
	case call.Name == "dayofweek": // from 1 for Sunday
		p.deepen()
		return &Binary{Pos: call.Pos, Op: OpAdd, Left: call, Right: &Literal{Pos: call.Pos, Kind: IntegerLiteral, Text: "1"}}
	case call.Name == "concat" && len(call.Args) == 2: // NULL if either is
		return &Binary{Pos: call.Pos, Op: OpConcat, Left: call.Args[0], Right: call.Args[1]}
	}
	return call
}

func (p *parser) escapedConvert() Expr {
	node := p.casts.add(Cast{Pos: p.advance()})
	p.expect("(")
	node.Operand = p.expr()
	p.expect(",")
	name := escapeTypes[strings.TrimPrefix(p.tok.key, "SQL_")]
	if name == "" {
		panic(p.unexpected("a type such as SQL_INTEGER or SQL_VARCHAR"))
	}
	node.Type = p.types.add(Type{Pos: p.advance(), Name: name})
	p.expect(")")
	return node
}

// escapedUnit parses a unit such as SQL_TSI_DAY, or DAY.
func (p *parser) escapedUnit() Expr {
	unit := strings.TrimPrefix(p.tok.key, "SQL_TSI_")
	if !intervalUnits[unit] {
		panic(p.unexpected("a unit such as SQL_TSI_DAY"))
	}
	return p.literal(StringLiteral, strings.ToLower(unit))
}

// escapedJoin parses {oj a LEFT OUTER JOIN b ON ...}.
func (p *parser) escapedJoin() TableExpr {
	p.expect("{ OJ")
	node := p.joinedTable()
	p.expect("}")
	return node
}

// escapedLimit parses {limit n [offset m]}.
func (p *parser) escapedLimit(node *Query) {
	p.expect("{ LIMIT")
	node.Limit = p.expr()
	if node.Offset == nil && p.accept("OFFSET") {
		node.Offset = p.expr()
	}
	p.expect("}")
}

// escapedProcedure parses {call name(...)}.
func (p *parser) escapedProcedure() Statement {
	p.advance()
	if !p.is("CALL") {
		panic(p.unexpected("call"))
	}
	node := p.statement()
	p.expect("}")
	return node
}
