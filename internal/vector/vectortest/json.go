package vectortest

import (
	"encoding/hex"
	"encoding/json"
	"math/big"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/flightd/flightd/internal/types"
)

// FromJSON reads a value from test data. Decimals are unscaled, times are counts as in types.Value, floats are
// strings, bytes are hexadecimal, and nested values are lists.
func FromJSON(tb testing.TB, t *types.Type, data []byte) types.Value {
	tb.Helper()
	var text string
	var value types.Value
	var err error
	switch {
	case string(data) == "null":
		return nil
	case t.IsNested():
		return listFromJSON(tb, t, data)
	case t.Kind == types.Boolean:
		value, err = strconv.ParseBool(string(data))
	case t.Layout().IsInt():
		value, err = strconv.ParseInt(string(data), 10, 64)
	case t.Layout() == types.Int128s:
		var n big.Int
		err = json.Unmarshal(data, &n)
		value = decimal128.FromBigInt(&n)
	case json.Unmarshal(data, &text) != nil:
		tb.Fatalf("%s is not a string", data)
	case t.IsFloating():
		value, err = strconv.ParseFloat(text, 8*t.Layout().Width())
	case t.IsBinary():
		data, err = hex.DecodeString(text)
		value = string(data)
	default:
		value = text
	}
	if err != nil {
		tb.Fatal(err)
	}
	return value
}

func listFromJSON(tb testing.TB, t *types.Type, data []byte) []types.Value {
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil {
		tb.Fatal(err)
	}
	values := make([]types.Value, len(items))
	for i, item := range items {
		switch t.Kind {
		case types.Array:
			values[i] = FromJSON(tb, t.Fields[0].Type, item)
		case types.Row:
			values[i] = FromJSON(tb, t.Fields[i].Type, item)
		default:
			values[i] = FromJSON(tb, types.RowOf(t.Fields...), item)
		}
	}
	return values
}
