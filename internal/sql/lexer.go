package sql

import (
	"encoding/hex"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// lexer cuts text into tokens, one at a time.
type lexer struct {
	text   string
	offset int // of the first byte not yet read

	pos       Pos // of the byte at posOffset
	posOffset int

	inHint bool
	// atHead is set where hints for other optimisers go: at the start and after SELECT or INSERT.
	atHead bool
	keys   map[string]string // words in upper case, so that a repeated word costs no allocation
}

func newLexer(text string) lexer {
	l := lexer{text: text, pos: Pos{1, 1}, atHead: true, keys: map[string]string{}}
	if !utf8.ValidString(text) {
		for i, r := range text {
			if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
				panic(syntaxError(l.posAt(i), "found the byte 0x%02X, expected UTF-8 text", text[i]))
			}
		}
	}
	return l
}

// posAt returns the position of a byte. Offsets must not decrease from call to call.
func (l *lexer) posAt(offset int) Pos {
	for ; l.posOffset < offset; l.posOffset++ {
		if c := l.text[l.posOffset]; c == '\n' {
			l.pos = Pos{l.pos.Line + 1, 1}
		} else if utf8.RuneStart(c) {
			l.pos.Column++
		}
	}
	return l.pos
}

// peek returns the byte n after the next one, or 0 past the end.
func (l *lexer) peek(n int) byte {
	if l.offset+n < len(l.text) {
		return l.text[l.offset+n]
	}
	return 0
}

// next reads a token into t.
func (l *lexer) next(t *token) {
	l.skipBlanks()
	*t = token{pos: l.posAt(l.offset), start: l.offset}
	switch c := l.peek(0); {
	case l.offset == len(l.text):
	case isDigit(c) || c == '.' && isDigit(l.peek(1)):
		l.number(t)
	case c == '\'':
		t.kind, t.text = stringToken, l.quoted(t.pos)
	case c == '"' || c == '`':
		if t.kind, t.text = quotedToken, l.quoted(t.pos); t.text == "" {
			panic(syntaxError(t.pos, "found empty quotes, expected a name in them; empty text is ''"))
		}
	case c == '?' || c == '$' && isDigit(l.peek(1)):
		l.param(t)
	case isWordStart(c) || c >= utf8.RuneSelf && l.wordChar() > 0:
		l.word(t)
	default:
		l.symbol(t)
	}
	t.end = l.offset
	l.atHead = t.key == "SELECT" || t.key == "INSERT" || t.key == ";"
}

func isDigit(c byte) bool     { return '0' <= c && c <= '9' }
func isWordStart(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_' }

// skipBlanks skips white space and comments.
func (l *lexer) skipBlanks() {
	const byteOrderMark = '\uFEFF'
	for {
		switch c := l.peek(0); {
		case c == ' ' || '\t' <= c && c <= '\r':
			l.offset++
		case c == '-' && l.peek(1) == '-':
			for l.offset < len(l.text) && l.peek(0) != '\n' && l.peek(0) != '\r' {
				l.offset++
			}
		case c == '/' && l.peek(1) == '*':
			if !l.skipBlockComment() {
				return
			}
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(l.text[l.offset:])
			if !unicode.IsSpace(r) && r != byteOrderMark {
				return
			}
			l.offset += size
		default:
			return
		}
	}
}

var optionsHint = regexp.MustCompile(`(?i)\bOPTIONS\s*\(`)

// skipBlockComment skips a comment, with those nested in it, unless it is a hint for the parser.
// Only hints for other optimisers are comments: to skip one after a table, even a misspelt one,
// could turn time travel into a read of today.
func (l *lexer) skipBlockComment() bool {
	start, isHint := l.offset, l.peek(2) == '+'
	if isHint && !l.atHead {
		return false
	}
	l.offset += 2
	for open := 1; open > 0; {
		switch c := l.peek(0); {
		case l.offset == len(l.text):
			panic(syntaxError(l.posAt(start), `found a comment that never ends, expected "*/"`))
		case c == '*' && l.peek(1) == '/':
			open, l.offset = open-1, l.offset+2
		case c == '/' && l.peek(1) == '*':
			open, l.offset = open+1, l.offset+2
		default:
			l.offset++
		}
	}
	if isHint && optionsHint.MatchString(l.text[start:l.offset]) {
		l.offset = start
		return false
	}
	return true
}

func (l *lexer) skipDigits() {
	for isDigit(l.peek(0)) {
		l.offset++
	}
}

func (l *lexer) number(t *token) {
	t.kind = integerToken
	l.skipDigits()
	if l.peek(0) == '.' {
		t.kind = decimalToken
		l.offset++
		l.skipDigits()
	}
	if c, sign := l.peek(0), l.peek(1); (c == 'e' || c == 'E') &&
		(isDigit(sign) || (sign == '+' || sign == '-') && isDigit(l.peek(2))) {
		t.kind = floatToken
		l.offset += 2
		l.skipDigits()
	}
	l.endDigits(t, "a number")
}

func (l *lexer) param(t *token) {
	t.kind = paramToken
	l.offset++
	if l.text[t.start] == '$' {
		l.skipDigits()
	} else if !isDigit(l.peek(0)) {
		t.text = "?"
		return
	}
	l.endDigits(t, "a parameter such as ? or $1")
}

// endDigits ends a token at its last digit. No word may touch it, or 0x1F would be 0 AS x1F.
func (l *lexer) endDigits(t *token, expected string) {
	t.text = l.text[t.start:l.offset]
	if l.wordChar() > 0 {
		l.skipWord()
		panic(syntaxError(t.pos, "found %s, expected %s", excerpt(l.text[t.start:l.offset]), expected))
	}
}

// quoted reads from a quote to its match. Inside, two quotes stand for one.
func (l *lexer) quoted(pos Pos) string {
	quote, start, doubled := l.text[l.offset:l.offset+1], l.offset+1, false
	for {
		length := strings.IndexByte(l.text[l.offset+1:], quote[0])
		if length < 0 {
			panic(syntaxError(pos, "found a quote that is never closed, expected another %s", quote))
		}
		if l.offset += length + 2; l.peek(0) != quote[0] {
			break
		}
		doubled = true
	}
	content := l.text[start : l.offset-1]
	if doubled {
		return strings.ReplaceAll(content, quote+quote, quote)
	}
	return content
}

// wordChar returns the size of the next character if it can be part of a word, else 0.
func (l *lexer) wordChar() int {
	c := l.peek(0)
	if isWordStart(c) || isDigit(c) || c == '$' {
		return 1
	}
	if c >= utf8.RuneSelf {
		r, size := utf8.DecodeRuneInString(l.text[l.offset:])
		if unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) {
			return size
		}
	}
	return 0
}

func (l *lexer) skipWord() {
	for size := l.wordChar(); size > 0; size = l.wordChar() {
		l.offset += size
	}
}

func (l *lexer) word(t *token) {
	l.skipWord()
	t.kind, t.text = wordToken, l.text[t.start:l.offset]
	if t.key = l.keys[t.text]; t.key == "" {
		t.key = strings.Map(upperASCII, t.text)
		l.keys[t.text] = t.key
	}
	if l.peek(0) == '\'' {
		l.prefixedString(t)
	}
}

// upperASCII leaves other letters alone, because Unicode's rules would make a keyword of "ſelect".
func upperASCII(r rune) rune {
	if 'a' <= r && r <= 'z' {
		return r - 'a' + 'A'
	}
	return r
}

// prefixedString turns the word t and the string that touches it into one literal, if they are one.
func (l *lexer) prefixedString(t *token) {
	switch t.key {
	case "N":
		t.kind, t.key, t.text = stringToken, "", l.quoted(t.pos)
	case "X":
		digits := l.quoted(t.pos)
		decoded, err := hex.DecodeString(digits)
		if err != nil {
			panic(syntaxError(t.pos, "found %s in X'...', expected pairs of hexadecimal digits", excerpt(digits)))
		}
		t.kind, t.key, t.text = bytesToken, "", string(decoded)
	case "B", "E", "R":
		panic(unsupported(t.pos, "a string of the form "+t.key+"'...'"))
	}
}

// symbol reads the longest symbol. Any stray character is one, for the parser to report.
func (l *lexer) symbol(t *token) {
	rest := l.text[l.offset:]
	_, size := utf8.DecodeRuneInString(rest)
	switch pair := rest[:min(2, len(rest))]; pair {
	case "<=", ">=", "<>", "!=", "==", "||", "<<", ">>", "//", "**", "::", "=>":
		size = len(pair)
	case "->":
		if size = len(pair); strings.HasPrefix(rest, "->>") {
			size++
		}
	case "/*":
		size, l.inHint = len(hintOpen), true
	case hintClose:
		if l.inHint {
			size, l.inHint = len(pair), false
		}
	}
	t.kind, t.key, t.text = symbolToken, rest[:size], rest[:size]
	l.offset += size
}
