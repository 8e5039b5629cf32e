package sql

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a keyword or a name without quotes
	quotedToken           // "name" or `name`
	symbolToken
	paramToken
	integerToken
	decimalToken
	floatToken
	stringToken
	bytesToken
)

// literalKinds is empty for a token that is no literal.
var literalKinds = [...]LiteralKind{
	integerToken: IntegerLiteral,
	decimalToken: DecimalLiteral,
	floatToken:   FloatLiteral,
	stringToken:  StringLiteral,
	bytesToken:   BytesLiteral,
}

// An OPTIONS hint is lexed like any other text, between these two symbols.
const (
	hintOpen  = "/*+"
	hintClose = "*/"
)

type token struct {
	kind tokenKind
	// key is what the grammar matches: a symbol, or a word in upper case. It is empty for all else,
	// so that nothing in quotes is ever taken for a keyword.
	key        string
	text       string // without quotes and escapes
	pos        Pos
	start, end int // byte offsets
}

func (t *token) isNumber() bool {
	return t.kind == integerToken || t.kind == decimalToken || t.kind == floatToken
}

// isName reports whether t can name a table or a column.
func (t *token) isName() bool {
	return t.kind == quotedToken || t.kind == wordToken && !reserved[t.key]
}

// isBareAlias reports whether t is an alias even without AS before it.
func (t *token) isBareAlias() bool { return t.isName() && !needsAs[t.key] }

// reserved words are names only in quotes, after a dot, or after the AS of a select item.
var reserved = wordSet(`ALL AND ANY AS ASC BETWEEN BOTH CASE CAST CHECK COLLATE CONSTRAINT CREATE CROSS DESC
	DISTINCT ELSE END EXCEPT FALSE FETCH FOR FOREIGN FROM FULL GROUP HAVING ILIKE IN INNER INTERSECT INTO IS ISNULL
	JOIN LATERAL LEADING LEFT LIKE LIMIT NATURAL NOT NOTNULL NULL OFFSET ON OR ORDER OUTER PRIMARY QUALIFY RETURNING
	RIGHT SELECT SOME TABLE THEN TRAILING TRUE UNION UNIQUE USING WHEN WHERE WINDOW WITH`)

// needsAs holds the names that start a clause or an operator in some dialect. Read as an alias,
// one would silently change the meaning: a ASOF JOIN b would be an inner join.
var needsAs = wordSet(`ANTI ASOF ESCAPE MATCH_RECOGNIZE MINUS OVER PIVOT POSITIONAL SEMI TABLESAMPLE UNPIVOT VALUES`)

// Keywords returns the words that are not names everywhere, sorted.
func Keywords() []string {
	words := slices.AppendSeq(slices.Collect(maps.Keys(reserved)), maps.Keys(needsAs))
	slices.Sort(words)
	return words
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// excerpt quotes the start of a user's text for a message.
func excerpt(text string) string {
	const longest = 40
	count := 0
	for i := range text {
		if count++; count > longest {
			return fmt.Sprintf("%q", text[:i]+"...")
		}
	}
	return fmt.Sprintf("%q", text)
}
