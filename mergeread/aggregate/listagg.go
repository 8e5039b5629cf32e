package aggregate

import (
	"cmp"
	"strings"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
)

type listagg struct {
	delimiter string
	distinct  bool
}

func newListagg(c *column) (Function, error) {
	delimiter, set := c.option("list-agg-delimiter")
	if !set {
		delimiter = ","
	}
	distinct, err := c.flag("distinct")
	return &combiner{column: c, add: listagg{delimiter, distinct}.add}, err
}

func (l listagg) add(accumulator types.Value, inputs []types.Value) (types.Value, error) {
	list := tokenList{delimiter: l.delimiter}
	if text, _ := accumulator.(string); !paimon.IsBlank(text) {
		list.WriteString(text)
	}
	for _, input := range inputs {
		switch text, _ := input.(string); {
		case paimon.IsBlank(text):
		case list.Len() == 0:
			list.WriteString(text)
		case l.distinct:
			list.addNew(text)
		default:
			list.add(text)
		}
	}
	if list.Len() == 0 {
		return accumulator, nil
	}
	return list.String(), nil
}

// A tokenList is delimited text that grows.
type tokenList struct {
	strings.Builder
	delimiter string
	closed    map[string]bool // the tokens before open
	open      int             // where the last token starts, which more text can still change
}

func (l *tokenList) add(token string) {
	l.WriteString(l.delimiter)
	l.WriteString(token)
}

// addNew adds those tokens of text that the list lacks.
func (l *tokenList) addNew(text string) {
	separator := cmp.Or(l.delimiter, " ")
	if l.closed == nil {
		l.closed = map[string]bool{}
	}
	tokens := strings.Split(l.String()[l.open:], separator)
	for _, token := range tokens[:len(tokens)-1] {
		l.closed[token] = true
	}
	lastToken := tokens[len(tokens)-1]
	l.open = l.Len() - len(lastToken)
	added := map[string]bool{}
	for token := range strings.SplitSeq(text, separator) {
		if token != lastToken && !l.closed[token] && !added[token] && !paimon.IsBlank(token) {
			added[token] = true
			l.add(token)
		}
	}
}
