package cast

import (
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// textToNested reads what a cast to text writes. It finds the texts of the
// scalars, and leaves them to the cast between nested types.
func textToNested(to *types.Type, m mode) (Func, error) {
	shape := withTextScalars(to)
	finish, err := nested(shape, to, m)
	if err != nil {
		return nil, err
	}
	split := scalar(func(dst, src *vector.Vector, ok []bool) {
		for i := range ok {
			var value types.Value
			if value, ok[i] = parseNested(trimSpace(string(src.Bytes(i))), to); !ok[i] {
				value = nil
			}
			dst.AppendValue(value)
		}
	}, shape, m)
	return func(src *vector.Vector) (*vector.Vector, error) {
		texts, err := split(src)
		if err != nil {
			return nil, err
		}
		return finish(texts)
	}, nil
}

func withTextScalars(t *types.Type) *types.Type {
	if !t.IsNested() {
		return types.StringType
	}
	shape := &types.Type{Kind: t.Kind, Fields: slices.Clone(t.Fields)}
	for i, f := range t.Fields {
		shape.Fields[i].Type = withTextScalars(f.Type)
	}
	return shape
}

func parseItem(text string, t *types.Type) (types.Value, bool) {
	if text = trimSpace(text); strings.EqualFold(text, "null") {
		return nil, true
	}
	if text = unquote(text); t.IsNested() {
		return parseNested(text, t)
	}
	return text, true
}

func parseNested(text string, t *types.Type) (types.Value, bool) {
	brackets := "{}"
	if t.Kind == types.Array {
		brackets = "[]"
	}
	if len(text) < 2 || text[0] != brackets[0] || text[len(text)-1] != brackets[1] {
		return nil, false
	}
	items, ok := splitOutside(text[1:len(text)-1], ',')
	switch {
	case !ok:
		return nil, false
	case t.Kind == types.Row:
		return parseRow(items, t)
	case t.Kind != types.Array:
		return parseMap(items, t)
	}
	values := make([]types.Value, len(items))
	for i := 0; i < len(items) && ok; i++ {
		values[i], ok = parseItem(items[i], t.Fields[0].Type)
	}
	return values, ok
}

func parseRow(items []string, t *types.Type) (types.Value, bool) {
	values := make([]types.Value, len(t.Fields))
	for _, item := range items {
		name, value, ok := cutOutside(item, ':')
		name = unquote(trimSpace(name))
		i := slices.IndexFunc(t.Fields, func(f types.Field) bool { return f.Name == name })
		if !ok || i < 0 {
			return nil, false
		}
		if values[i], ok = parseItem(value, t.Fields[i].Type); !ok {
			return nil, false
		}
	}
	return values, true
}

func parseMap(items []string, t *types.Type) (types.Value, bool) {
	entries, seen := make([]types.Value, len(items)), map[string]bool{}
	for i, item := range items {
		keyText, valueText, ok := cutOutside(item, '=')
		key, keyOK := parseItem(keyText, t.Fields[0].Type)
		value, valueOK := parseItem(valueText, t.Fields[1].Type)
		if keyText = unquote(trimSpace(keyText)); !ok || !keyOK || !valueOK || key == nil || seen[keyText] {
			return nil, false
		}
		entries[i], seen[keyText] = []types.Value{key, value}, true
	}
	return entries, true
}

func cutOutside(text string, separator byte) (before, after string, found bool) {
	parts, _ := splitOutside(text, separator)
	if len(parts) < 2 {
		return "", "", false
	}
	return parts[0], text[len(parts[0])+1:], true
}

// splitOutside cuts at each separator outside quotes and brackets, which must balance.
func splitOutside(text string, separator byte) (parts []string, ok bool) {
	if trimSpace(text) == "" {
		return nil, true
	}
	var quote byte
	depth, start := 0, 0
	for i := 0; i < len(text) && depth >= 0; i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '\'' || c == '"':
			quote = c
		case c == '[' || c == '{' || c == '(':
			depth++
		case c == ']' || c == '}' || c == ')':
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:]), depth == 0 && quote == 0
}

func unquote(text string) string {
	if len(text) < 2 || text[0] != '\'' && text[0] != '"' || text[len(text)-1] != text[0] {
		return text
	}
	var plain []byte
	for i := 1; i < len(text)-1; i++ {
		i += types.Bit(text[i] == '\\')
		plain = append(plain, text[i])
	}
	return string(plain)
}
