package aggregate

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// fold folds one key. The option is "name=value" or empty.
func fold(name string, t *types.Type, option, steps string, values ...types.Value) (types.Value, error) {
	key, value, _ := strings.Cut(option, "=")
	f, err := New(name, types.Field{Name: "f", Type: t}, map[string]string{"fields.f." + key: value})
	if err != nil {
		return nil, err
	}
	v, dst := Versions{Values: vector.New(t)}, vector.New(t)
	v.addKey(steps, values...)
	if err := f.Fold(dst, v); err != nil {
		return nil, err
	}
	return dst.Value(0), nil
}

func TestBadDefinitionsAreRefusedByName(t *testing.T) {
	table := types.ArrayOf(rowType)
	for _, c := range []struct {
		name         string
		t            *types.Type
		option, says string
	}{
		{"summ", types.IntType, "", `"summ" is not supported; did you mean "sum"?`},
		{"sum", types.StringType, "", `sum of column "f": needs a numeric type, not STRING`},
		{"max", table, "", "needs a comparable type"},
		{"listagg", &types.Type{Kind: types.VarChar, Length: 9}, "", "needs STRING, not VARCHAR(9)"},
		{"sum", types.IntType, "ignore-retract=yes", "fields.f.ignore-retract must be true or false"},
		{"nested_update", table, "nested-key=k,x", `unknown field "x"`},
		{"nested_update", table, "nested-sequence-field=n", "needs fields.f.nested-key"},
		{"nested_update", table, "count-limit=many", "must be an integer"},
		{"nested_partial_update", table, "", "fields.f.nested-key is needed"},
		{"merge_map_with_keytime", types.MapOf(types.IntType, rowType), "ts-field=x", `unknown field "x"`},
	} {
		if _, err := fold(c.name, c.t, c.option, ""); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s of %s with %s: got %v", c.name, c.t, c.option, err)
		}
	}
}

func TestRetractionThatCannotBeDoneNamesTheOption(t *testing.T) {
	for _, name := range []string{"min", "first_value", "listagg"} {
		_, err := fold(name, types.StringType, "", "AR", "a", "a")
		if fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), "fields.f.ignore-retract") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLastKeepsNullsAndSkips(t *testing.T) {
	v, dst := Versions{Values: vector.New(types.StringType)}, vector.New(types.StringType)
	v.addKey("AA.", "a", "b", "c")
	v.addKey("AA", "a", nil)
	v.addKey(".", "a")
	if err := Last().Fold(dst, v); err != nil || dst.Len != 3 || dst.Value(0) != "b" || !dst.IsNull(1) || !dst.IsNull(2) {
		t.Errorf("got %+v, %v", dst, err)
	}
}

func TestSetsThatCannotBeUnitedFailOnlyWhenCombined(t *testing.T) {
	const emptyHLL = "0201070c030c0000"
	for _, c := range []struct {
		name, first, second string
		kind                fault.Kind
	}{
		{"rbm32", "3a30000001000000", "00", fault.Invalid},
		{"rbm64", "010100000000000000", "00", fault.Invalid},
		{"rbm64", "010100000000000000" + strings.Repeat("0001000000000000", 9), "00", fault.Invalid}, // too deep
		{"hll_sketch", "0a01070c00080002", emptyHLL, fault.Invalid},
		{"hll_sketch", "0301070c280000010100000000000000", emptyHLL, fault.Invalid}, // a table of 2^40 slots
		{"hll_sketch", "0201070a030c0000", emptyHLL, fault.Unsupported},             // another lgK
		{"theta_sketch", "01040300041acc93ffffffff", "00", fault.Invalid},           // 2^32 entries of no bits
		{"theta_sketch", "c303020c0500cc93", "00", fault.Unsupported},               // not compact
	} {
		first, _ := hex.DecodeString(c.first)
		second, _ := hex.DecodeString(c.second)
		if got, err := fold(c.name, types.BytesType, "", "AA", nil, string(first)); got != string(first) {
			t.Errorf("%s of %s alone: got %q, %v", c.name, c.first, got, err)
		}
		if _, err := fold(c.name, types.BytesType, "", "AA", string(first), string(second)); fault.KindOf(err) != c.kind {
			t.Errorf("%s of %s: got %v", c.name, c.first, err)
		}
	}
}
