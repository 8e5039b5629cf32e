package sql

import (
	"strconv"
	"strings"
)

// dataType parses a type. NOT NULL is for the caller, since it means something else after a cast.
func (p *parser) dataType() *Type {
	defer p.leave(p.enter())
	if p.tok.kind != wordToken || !p.tok.isName() {
		panic(p.unexpected("a data type"))
	}
	node := p.types.add(Type{Pos: p.tok.pos, Name: p.tok.key})
	p.advance()
	switch node.Name {
	case "ARRAY", "MULTISET", "MAP", "ROW", "STRUCT":
		p.nestedType(node)
	default:
		p.scalarType(node)
	}
	for {
		name := "ARRAY"
		switch {
		case p.skip("["):
			if p.tok.kind == integerToken {
				panic(unsupported(p.tok.pos, "an array type of fixed size"))
			}
			p.expect("]")
		case p.skip("ARRAY"):
		case p.skip("MULTISET"):
			name = "MULTISET"
		default:
			return node
		}
		p.deepen()
		node = &Type{Pos: node.Pos, Name: name, Elem: node}
	}
}

func (p *parser) scalarType(node *Type) {
	if node.Name == "DOUBLE" && p.skip("PRECISION") {
		node.Name = "DOUBLE PRECISION"
	} else if p.skip("VARYING") {
		node.Name += " VARYING"
	}
	if p.skip("(") {
		node.Params = commaList(p, p.typeParam)
		p.expect(")")
	}
	if !p.atZone(0) {
		return
	}
	node.Name += " " + p.tok.key
	if p.advance(); p.accept("LOCAL") {
		node.Name += " LOCAL"
	}
	p.expect("TIME ZONE")
	node.Name += " TIME ZONE"
}

// atZone reports whether WITH [LOCAL] TIME ZONE or WITHOUT TIME ZONE starts n tokens ahead.
func (p *parser) atZone(n int) bool {
	if key := p.peek(n).key; key != "WITH" && key != "WITHOUT" {
		return false
	}
	return p.peek(n+1).key == "TIME" || p.peek(n+1).key == "LOCAL"
}

func (p *parser) typeParam() int {
	n, err := strconv.ParseInt(p.tok.text, 10, 32)
	if p.tok.kind != integerToken || err != nil {
		panic(p.unexpected("a whole number up to 2147483647"))
	}
	p.advance()
	return int(n)
}

// nestedType parses the parts of a type, in angle brackets or in parentheses.
func (p *parser) nestedType(node *Type) {
	angled := p.accept("<")
	if !angled {
		p.expect("(")
	}
	switch node.Name {
	case "ROW", "STRUCT":
		node.Name, node.Fields = "ROW", commaList(p, p.rowField)
	case "MAP":
		node.Key = p.partType()
		p.expect(",")
		node.Elem = p.partType()
	default:
		node.Elem = p.partType()
	}
	if angled {
		p.closeAngle()
	} else {
		p.expect(")")
	}
}

// closeAngle moves past one ">", which may be the first half of ">>" or ">=".
func (p *parser) closeAngle() {
	rest, ok := strings.CutPrefix(p.tok.key, ">")
	if !ok || rest == "" {
		p.expect(">")
		return
	}
	p.tok.key, p.tok.text, p.tried = rest, rest, p.tried[:0]
	p.tok.start++
	p.tok.pos.Column++
}

// partType parses a type and whether it can be NULL.
func (p *parser) partType() *Type {
	node := p.dataType()
	if !p.skip("NULL") {
		node.NotNull = p.clause("NOT NULL")
	}
	return node
}

// rowField parses Flink's name type 'comment' or Spark's name: type COMMENT 'comment'.
func (p *parser) rowField() Field {
	field := Field{Name: p.ident("a field name")}
	p.skip(":")
	field.Type = p.partType()
	if p.accept("COMMENT") || p.tok.kind == stringToken {
		field.Comment = p.text()
	}
	return field
}
