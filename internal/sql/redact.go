package sql

import "strings"

// Trust says how much of a statement is known not to be a value.
type Trust int

// A value in the wrong quotes, or in none, looks like a name until the statement is bound.
const (
	Unparsed Trust = iota // only keywords are shown
	Parsed                // and names without double quotes
	Bound                 // and all names
)

const maxRedactedBytes = 1000

var (
	// optionLists are the words before a list of options, whose values need no quotes.
	optionLists = wordSet(`DBPROPERTIES OPTIONS PROPERTIES SET TBLPROPERTIES WITH`)
	verbs       = wordSet(`BY DELETE DESCRIBE EXPLAIN INSERT KILL MERGE RESET SET SHOW TRUNCATE UPDATE USE VALUES`)
)

// Redact returns the start of a statement on one line, without comments, and with ? for
// each literal and each option's value.
func Redact(text string, trust Trust) string {
	var out strings.Builder
	if redact(&out, text, trust) != nil {
		out.WriteString(" ...")
	}
	return out.String()
}

func redact(out *strings.Builder, text string, trust Trust) (err error) {
	defer catch(&err)
	l := newLexer(text)
	var t, last token
	inOptions, inValue := false, false
	for l.next(&t); t.kind != endToken; l.next(&t) {
		switch {
		case t.key == "SET" && last.end == 0, t.key == "(" && optionLists[last.key]:
			inOptions = true
		case t.key == ")":
			inOptions, inValue = false, false
		case t.key == ",":
			inValue = false
		case inOptions && (last.key == "=" || last.key == "TO"):
			inValue = true
		}
		shown := "?"
		if !inValue && t.isShown(text, trust) {
			shown = text[t.start:t.end]
		}
		if out.Len()+len(shown) > maxRedactedBytes {
			out.WriteString(" ...")
			break
		}
		if t.start > last.end && out.Len() > 0 {
			out.WriteByte(' ')
		} else if shown == "?" && strings.HasSuffix(out.String(), "?") {
			shown = "" // one value of several tokens
		}
		out.WriteString(shown)
		last = t
	}
	return nil
}

func (t *token) isShown(text string, trust Trust) bool {
	switch t.kind {
	case wordToken:
		return trust > Unparsed || reserved[t.key] || verbs[t.key] || otherStatements[t.key]
	case quotedToken:
		return trust == Bound || trust == Parsed && text[t.start] == '`'
	case symbolToken:
		return trust > Unparsed || strings.Contains("(),.*=;", t.key)
	}
	return t.kind == paramToken
}
