package sql

import (
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// The limits of a statement. Passing one is an error of the kind fault.Limit.
const (
	// MaxLength is the size of the longest text, in bytes.
	MaxLength = 64 << 20
	// MaxDepth is the depth of the deepest tree. A pair of parentheses is a level, and so is each
	// link of a chain of operators, joins or set operations, but for AND and OR.
	MaxDepth = 1000
	// MaxParams is the most parameters, and so the highest $n.
	MaxParams = 1 << 20
)

// Parse parses one statement, which semicolons may follow. The count of parameters is the number of
// ? marks or the highest $n. A syntax error is a fault.Invalid, and SQL that the tree cannot hold is
// a fault.Unsupported.
func Parse(text string) (stmt Statement, params int, err error) {
	if len(text) > MaxLength {
		return nil, 0, fault.New(fault.Limit, "the statement has %d bytes; the limit is %d MiB", len(text), MaxLength>>20)
	}
	defer catch(&err)
	p := &parser{lexer: newLexer(text)}
	p.advance()
	parsed := p.statement()
	p.finish()
	return parsed, p.params, nil
}

// Split cuts a script at its semicolons. It returns each statement from its first token to its
// last, and leaves out empty ones. It checks quotes and comments but no grammar.
func Split(text string) (statements []string, err error) {
	defer catch(&err)
	var (
		l          = newLexer(text)
		t          token
		found      []string
		start, end int // equal between statements
	)
	for {
		l.next(&t)
		if t.kind != endToken && t.key != ";" {
			if start == end {
				start = t.start
			}
			end = t.end
			continue
		}
		if start < end {
			found, start = append(found, text[start:end]), end
		}
		if t.kind == endToken {
			return found, nil
		}
	}
}

// parser has a method for each rule of the grammar. Each starts at the rule's first token, leaves
// the parser just past its last, and panics with a failure if it cannot.
type parser struct {
	lexer  lexer
	tok    token
	end    int // the byte offset after the token before tok
	ahead  [3]token
	peeked int      // how many of ahead are filled
	tried  []string // phrases that accept has not found at tok

	depth   int // of the node being parsed
	deepest int // of the deepest node under it so far

	params   int
	numbered bool // parameters are $n

	// A long VALUES or IN list is made of these.
	literals slab[Literal]
	markers  slab[Param]
	casts    slab[Cast]
	types    slab[Type]
	lists    slab[Expr]
	pending  []Expr // the items of the lists that are being parsed, innermost last
}

func (p *parser) finish() {
	for p.skip(";") {
		if p.tok.kind != endToken && !p.is(";") {
			panic(p.unexpected("nothing more: send one statement at a time"))
		}
	}
	if p.tok.kind != endToken {
		panic(p.unexpected(endOfStatement))
	}
}

// advance moves past the current token and returns where that was.
func (p *parser) advance() Pos {
	pos := p.tok.pos
	p.tried, p.end = p.tried[:0], p.tok.end
	if p.peeked == 0 {
		p.lexer.next(&p.tok)
		return pos
	}
	p.tok = p.ahead[0]
	p.peeked = copy(p.ahead[:], p.ahead[1:p.peeked])
	return pos
}

// peek returns the token n after the current one. It is valid until the parser advances.
func (p *parser) peek(n int) *token {
	if n == 0 {
		return &p.tok
	}
	for ; p.peeked < n; p.peeked++ {
		p.lexer.next(&p.ahead[p.peeked])
	}
	return &p.ahead[n-1]
}

func (p *parser) is(key string) bool { return p.tok.key == key }

// at reports whether phrase comes next. A phrase is up to four token keys with spaces between them.
func (p *parser) at(phrase string) bool {
	for n := 0; ; n++ {
		key := p.peek(n).key
		if key == phrase {
			return true
		}
		if len(phrase) <= len(key) || phrase[len(key)] != ' ' || phrase[:len(key)] != key {
			return false
		}
		phrase = phrase[len(key)+1:]
	}
}

// skip moves past phrase if it comes next.
func (p *parser) skip(phrase string) bool {
	if !p.at(phrase) {
		return false
	}
	for range strings.Count(phrase, " ") + 1 {
		p.advance()
	}
	return true
}

// accept is skip for a phrase that a syntax error here should suggest.
func (p *parser) accept(phrase string) bool {
	if p.skip(phrase) {
		return true
	}
	p.tried = append(p.tried, phrase)
	return false
}

// clause is accept for a phrase whose first word is enough to tell, such as ORDER BY.
func (p *parser) clause(phrase string) bool {
	if first, _, _ := strings.Cut(phrase, " "); p.is(first) {
		p.expect(phrase)
		return true
	}
	p.tried = append(p.tried, phrase)
	return false
}

// expect moves past phrase, which must come next.
func (p *parser) expect(phrase string) {
	for phrase != "" {
		key, rest, _ := strings.Cut(phrase, " ")
		if !p.is(key) {
			panic(p.unexpected(phrase))
		}
		p.advance()
		phrase = rest
	}
}

// enter starts a node one level down. The caller hands its result to leave.
func (p *parser) enter() (outer int) {
	outer, p.deepest = p.deepest, p.depth
	p.depth++
	p.deepen()
	return outer
}

func (p *parser) leave(outer int) {
	p.depth--
	p.deepest = max(p.deepest, outer)
}

// deepen notes that all that was parsed since enter moves down, under a new parent. This is how a
// loop that builds a left-deep chain is held to MaxDepth.
func (p *parser) deepen() {
	if p.deepest++; p.deepest > MaxDepth {
		panic(overLimit(p.tok.pos, "the statement is nested more than %d levels deep", MaxDepth))
	}
}

// commaList parses one or more items with commas between them.
func commaList[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// parenthesised parses inner between parentheses.
func parenthesised[T any](p *parser, inner func() T) T {
	p.expect("(")
	result := inner()
	p.expect(")")
	return result
}

// ident parses a name. An error says that it expected what.
func (p *parser) ident(what string) Ident {
	if reserved[p.tok.key] {
		what += " (a reserved word is a name only in double quotes)"
	}
	if !p.tok.isName() {
		panic(p.unexpected(what))
	}
	return p.label()
}

// label parses a name in a place where no keyword could be meant.
func (p *parser) label() Ident {
	if p.tok.kind != wordToken && p.tok.kind != quotedToken {
		panic(p.unexpected("a name"))
	}
	ident := Ident{p.tok.pos, p.tok.text}
	p.advance()
	return ident
}

// name parses a dotted name. It stops before the .* of a select item.
func (p *parser) name(what string) Name {
	name := Name{p.ident(what)}
	for !p.at(". *") && p.skip(".") {
		name = append(name, p.label())
	}
	return name
}

func (p *parser) columnName() Ident { return p.ident("a column name") }

// columnNames parses (a, b).
func (p *parser) columnNames() []Ident {
	return parenthesised(p, func() []Ident { return commaList(p, p.columnName) })
}

// text parses a string.
func (p *parser) text() string {
	if p.tok.kind != stringToken {
		panic(p.unexpected("text in single quotes"))
	}
	text := p.tok.text
	p.advance()
	return text
}

// ParseType parses a data type that stands alone.
func ParseType(text string) (t *Type, err error) {
	defer catch(&err)
	p := &parser{lexer: newLexer(text)}
	p.advance()
	parsed := p.dataType()
	p.finish()
	return parsed, nil
}
