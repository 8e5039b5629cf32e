package evolve

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

func sized(kind types.Kind, length int) *types.Type { return &types.Type{Kind: kind, Length: length} }

func field(id int, name string, t *types.Type) types.Field {
	return types.Field{ID: id, Name: name, Type: t}
}

var (
	oldRow = types.RowOf(field(1, "k", types.IntType), field(2, "n", types.IntType), field(3, "s", types.StringType))
	newRow = types.RowOf(field(3, "t", sized(types.Char, 3)),
		field(4, "k", types.IntType), field(2, "n", types.DecimalOf(5, 2)))
)

func typesByName() map[string]*types.Type {
	all := append([]*types.Type{
		types.DecimalOf(5, 2), types.DecimalOf(18, 0), types.DecimalOf(18, 18), types.DecimalOf(20, 2),
		types.DecimalOf(38, 38), oldRow, newRow,
	}, vectortest.Scalars...)
	for n := range 10 {
		for kind := types.Char; kind <= types.VarBinary; kind++ {
			all = append(all, sized(kind, n))
		}
		for kind := types.Time; kind <= types.TimestampLTZ; kind++ {
			all = append(all, &types.Type{Kind: kind, Precision: n})
		}
	}
	byName := map[string]*types.Type{}
	for _, t := range all {
		for _, t := range []*types.Type{t, types.ArrayOf(t), types.MapOf(types.IntType, t)} {
			byName[t.Name()] = t
		}
	}
	return byName
}

// testdata/java.txt holds Java Paimon 2.1.0's answers, on Java 25 in UTC. A line with a type and some values is
// followed by lines with another type and what they become: {} where Java fails or the result is beyond 64 bits.
func TestCastsMatchJava(t *testing.T) {
	data, err := os.ReadFile("testdata/java.txt")
	if err != nil {
		t.Fatal(err)
	}
	byName := typesByName()
	var from *vector.Vector
	for line := range strings.Lines(string(data)) {
		name, list, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if line[0] != '\t' {
			values := vectortest.FromJSON(t, types.ArrayOf(byName[name]), []byte(list))
			from = vector.Of(byName[name], values.([]types.Value)...)
			continue
		}
		t.Run(from.Type.Name()+" to "+name, func(t *testing.T) { checkCast(t, from, byName[name], list) })
	}
}

func checkCast(t *testing.T, from *vector.Vector, to *types.Type, answers string) {
	f, err := New(from.Type, to)
	if refused := answers == "refused"; refused || err != nil {
		if !refused || fault.KindOf(err) != fault.Unsupported {
			t.Errorf("got error %v, want %.40s", err, answers)
		}
		return
	}
	if f == nil {
		f = relabel(to)
	}
	var wants []json.RawMessage
	if err := json.Unmarshal([]byte(answers), &wants); err != nil {
		t.Fatal(err)
	}
	good, wanted := vector.New(from.Type), []types.Value{}
	for i, answer := range wants {
		input := types.Literal(from.Type, from.Value(i))
		got, err := f(from.Slice(i, i+1))
		if fails := string(answer) == "{}"; fails || err != nil {
			if !fails || fault.KindOf(err) != fault.Invalid {
				t.Errorf("%s: got error %v, want %s", input, err, answer)
			}
			continue
		}
		want := vectortest.FromJSON(t, to, answer)
		if got, want := types.Literal(to, got.Value(0)), types.Literal(to, want); got != want {
			t.Errorf("%s: got %s, want %s", input, got, want)
			continue
		}
		if Widens(from.Type, to) && types.Literal(to, from.Value(i)) != types.Literal(to, want) {
			t.Errorf("%s becomes %s, though the type only widens", input, answer)
		}
		good.AppendRange(from, i, i+1)
		wanted = append(wanted, want)
	}
	got, err := f(good)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range wanted {
		if got, want := types.Literal(to, got.Value(i)), types.Literal(to, want); got != want {
			t.Errorf("row %d of a batch: got %s, want %s", i, got, want)
		}
	}
}
