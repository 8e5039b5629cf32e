package aggregate

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

var rowType = types.RowOf(
	types.Field{Name: "k", Type: types.IntType}, types.Field{Name: "n", Type: types.IntType},
	types.Field{Name: "s", Type: types.StringType})

func typeNamed(t *testing.T, name string) *types.Type {
	for _, part := range append([]*types.Type{
		types.DecimalOf(5, 2), types.DecimalOf(18, 0), types.DecimalOf(18, 18), types.DecimalOf(20, 2),
		types.DecimalOf(38, 38), types.ArrayOf(types.IntType), rowType,
		types.RowOf(types.Field{Name: "t", Type: types.StringType}, types.Field{Name: "n", Type: types.IntType}),
	}, vectortest.Scalars...) {
		for _, whole := range []*types.Type{
			part, types.ArrayOf(part), types.MapOf(types.IntType, part), types.MapOf(part, types.IntType),
		} {
			if whole.Name() == name {
				return whole
			}
		}
	}
	t.Fatalf("no type %s", name)
	return nil
}

// addKey adds a key's versions. A step is one of . A O R =, in the order of the constants.
func (v *Versions) addKey(steps string, values ...types.Value) {
	for i, value := range values {
		v.Values.AppendNulls(1) // a row that belongs to no key
		v.Rows = append(v.Rows, int32(v.Values.Len))
		v.Steps = append(v.Steps, Step(strings.IndexByte(".AOR=", steps[i])))
		v.Values.AppendValue(value)
	}
	v.Ends = append(v.Ends, int32(len(v.Rows)))
}

// testdata/java.txt holds Java Paimon 2.1.0's answers. A line with a function, a type and options is followed by a
// line for each key: its steps, its values and the result. The bitmaps are ones whose bytes are the same here as
// in Java; others differ in the order of their containers, or where two kinds of container are equally small.
func TestFunctionsMatchJava(t *testing.T) {
	data, err := os.ReadFile("testdata/java.txt")
	if err != nil {
		t.Fatal(err)
	}
	for block := range strings.SplitSeq(strings.TrimSpace(string(data)), "\n\n") {
		lines := strings.Split(block, "\n")
		t.Run(strings.ReplaceAll(lines[0], "\t", " "), func(t *testing.T) {
			checkFunction(t, strings.Split(lines[0], "\t"), lines[1:])
		})
	}
}

func checkFunction(t *testing.T, head, keys []string) {
	name, typ, options := head[0], typeNamed(t, head[1]), map[string]string{}
	if err := json.Unmarshal([]byte(head[2]), &options); err != nil {
		t.Fatal(err)
	}
	f, err := New(name, types.Field{Name: "f", Type: typ}, options)
	if err != nil {
		t.Fatal(err)
	}
	hashed := typ.Kind == types.Map || options["fields.f.nested-key"] != "" ||
		name == "collect" && options["fields.f.distinct"] != ""
	all := Versions{Values: vector.New(typ)}
	var good [][]string
	for _, line := range keys {
		key := strings.Split(strings.TrimSpace(line), "\t")
		values := parts(vectortest.FromJSON(t, types.ArrayOf(typ), []byte(key[1])))
		if key[2] != "error" {
			all.addKey(key[0], values...)
			good = append(good, key)
			continue
		}
		one := Versions{Values: vector.New(typ)}
		one.addKey(key[0], values...)
		if err := f.Fold(vector.New(typ), one); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%s %s: got %v, want an error", key[0], key[1], err)
		}
	}
	dst := vector.New(typ)
	for range 2 { // the second call appends, and must not see the first
		if err := f.Fold(dst, all); err != nil {
			t.Fatal(err)
		}
	}
	for i, key := range slices.Concat(good, good) {
		got, want := spell(typ, dst.Value(i), hashed), spell(typ, vectortest.FromJSON(t, typ, []byte(key[2])), hashed)
		if got != want {
			t.Errorf("%s %.300s:\n got %.300s\nwant %.300s", key[0], key[1], got, want)
		}
	}
}

// spell sorts the parts of a value that Java leaves in the order of a hash table.
func spell(t *types.Type, v types.Value, hashed bool) string {
	if !hashed || v == nil {
		return types.Literal(t, v)
	}
	var texts []string
	for _, part := range parts(v) {
		texts = append(texts, types.Literal(t, []types.Value{part}))
	}
	slices.Sort(texts)
	return strings.Join(texts, "")
}
