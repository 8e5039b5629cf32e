package shell

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// jsonLines writes an object for each row. Numbers keep all their digits, bytes
// are in base64, and what JSON has no type for, NaN included, is text.
type jsonLines struct {
	out     *bufio.Writer
	rowType *types.Type
}

func (j *jsonLines) write(b *vector.Batch) error {
	for i := range b.Len {
		fmt.Fprintln(j.out, toJSON(j.rowType, b.Row(i)))
	}
	return nil
}

func (j *jsonLines) release() {}

func (j *jsonLines) end() error { return nil }

func toJSON(t *types.Type, value types.Value) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case []types.Value:
		return nestedToJSON(t, v)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return quoteJSON(types.Format(t, v))
		}
	}
	if t.IsNumeric() || t.Kind == types.Boolean {
		return types.Format(t, value)
	}
	return quoteJSON(jsonText(t, value))
}

func jsonText(t *types.Type, value types.Value) string {
	if data, ok := value.(string); ok && !t.IsText() {
		return base64.StdEncoding.EncodeToString([]byte(data))
	}
	return types.Format(t, value)
}

func nestedToJSON(t *types.Type, items []types.Value) string {
	parts := make([]string, len(items))
	for i, item := range items {
		switch t.Kind {
		case types.Array:
			parts[i] = toJSON(t.Fields[0].Type, item)
		case types.Row:
			parts[i] = quoteJSON(t.Fields[i].Name) + ":" + toJSON(t.Fields[i].Type, item)
		default:
			pair := item.([]types.Value)
			parts[i] = quoteJSON(jsonText(t.Fields[0].Type, pair[0])) + ":" + toJSON(t.Fields[1].Type, pair[1])
		}
	}
	if t.Kind == types.Array {
		return "[" + strings.Join(parts, ",") + "]"
	}
	return "{" + strings.Join(parts, ",") + "}"
}

// quoteJSON escapes more than encoding/json, which lets C1 controls through.
func quoteJSON(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range text {
		switch {
		case strings.ContainsRune("\"\\\n\r\t", r):
			quoted := strconv.Quote(string(r))
			out.WriteString(quoted[1 : len(quoted)-1])
		case steersTerminal(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	out.WriteByte('"')
	return out.String()
}
