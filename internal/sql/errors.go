package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// failure carries the first error up through the recursion, as a panic that catch ends.
type failure struct{ err error }

func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.err
	default:
		panic(cause)
	}
}

func syntaxError(pos Pos, format string, args ...any) failure {
	return failure{fault.Invalidf("syntax error at %s: %s", pos.Location(), fmt.Sprintf(format, args...))}
}

func unsupported(pos Pos, feature string) failure {
	return failure{fault.Unsupportedf("%s: %s", pos.Location(), feature)}
}

func overLimit(pos Pos, format string, args ...any) failure {
	return failure{fault.New(fault.Limit, "%s: %s", pos.Location(), fmt.Sprintf(format, args...))}
}

const endOfStatement = "the end of the statement"

// unexpected reports the current token. It lists all that accept has tried there, then wanted.
func (p *parser) unexpected(wanted ...string) failure {
	if p.is(hintOpen) {
		return syntaxError(p.tok.pos, "found a hint that belongs to no table, expected it after a table's name")
	}
	found := endOfStatement
	if p.tok.kind != endToken {
		found = excerpt(p.lexer.text[p.tok.start:p.tok.end])
	}
	var choices []string
	for _, choice := range slices.Concat(p.tried, wanted) {
		if !isWordStart(choice[0]) {
			choice = `"` + choice + `"`
		}
		if !slices.Contains(choices, choice) {
			choices = append(choices, choice)
		}
	}
	last := len(choices) - 1
	expected := choices[last]
	if last > 0 {
		expected = strings.Join(choices[:last], ", ") + " or " + expected
	}
	return syntaxError(p.tok.pos, "found %s, expected %s", found, expected)
}

// refuse fails if one of the phrases comes next. The error names it, after prefix.
func (p *parser) refuse(prefix string, phrases ...string) {
	for _, phrase := range phrases {
		if p.at(phrase) {
			panic(unsupported(p.tok.pos, prefix+phrase))
		}
	}
}

// refuseAs fails if phrase comes next. The error names feature.
func (p *parser) refuseAs(feature, phrase string) {
	if p.at(phrase) {
		panic(unsupported(p.tok.pos, feature))
	}
}
