package expr

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func randomText(r *rand.Rand, parts []string, most int) (text string) {
	for range r.IntN(most) {
		text += parts[r.IntN(len(parts))]
	}
	return text
}

func TestTextByWordsIsTextByCharacters(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	parts := append(strings.Split("@AMZ[`amz{ \x7f\x00", ""), "abcdefg", "ABCDEFGH", "É", "日")
	for range 5000 {
		s := randomText(r, parts, 12)
		n := r.IntN(utf8.RuneCountInString(s) + 1)
		if string(appendLower(nil, s)) != strings.ToLower(s) || string(appendUpper(nil, s)) != strings.ToUpper(s) ||
			characters(s) != int64(len([]rune(s))) || s[:offsetOf(s, int64(n))] != string([]rune(s)[:n]) {
			t.Fatalf("%q, cut at %d", s, n)
		}
	}
}

func TestBothLibrariesAgreeOnWhatIsJSON(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	parts := append(strings.Fields(`[ ] { } " " "a" "a": , 0 1 - . e + \ \u 00e9 \n null true nan`), " ", "\n", "\x01", "\xff")
	for range 200_000 {
		if s := randomText(r, parts, 7); isJSON(s) != json.Valid([]byte(s)) {
			t.Fatalf("%q: %v", s, isJSON(s))
		}
	}
}

func TestSelectPairSettlesTwoRanks(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		values, distinct := make([]float64, 1+r.IntN(60)), 1+r.IntN(40)
		for i := range values {
			values[i] = math.Sqrt(float64(r.IntN(distinct) - 1)) // NaN for -1
		}
		want, rank := slices.Clone(values), r.IntN(len(values))
		slices.SortFunc(want, func(a, b float64) int { return types.Bit(before(b, a)) - types.Bit(before(a, b)) })
		selectPair(context.Background(), values, rank)
		for i := rank; i < min(rank+2, len(values)); i++ {
			if before(values[i], want[i]) || before(want[i], values[i]) {
				t.Fatalf("rank %d of %v", rank, values)
			}
		}
	}
}

// Short and long arrays, and those with NULLs, take different ways.
func TestArraysOfAnyLength(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 60 {
		typ, nulls := []*types.Type{types.BigIntType, types.StringType}[round%2], round%3 == 0
		typ = types.ArrayOf(typ)
		array := func(most int) (numbers []int) { // 50 stands for NULL
			for range r.IntN(most) {
				numbers = append(numbers, r.IntN(50+types.Bit(nulls)))
			}
			return numbers
		}
		spell := func(numbers []int) types.Value {
			values := make([]types.Value, len(numbers))
			for i, n := range numbers {
				if n < 50 {
					values[i] = []types.Value{int64(n - 25), string(rune('A' + n))}[round%2]
				}
			}
			return values
		}
		batch := &vector.Batch{Columns: []*vector.Vector{vector.New(typ), vector.New(typ)}}
		want := map[string][]types.Value{}
		for range 40 {
			a, b := array(3*shortArray), array(3)
			batch.AppendValues(spell(a), spell(b))
			var distinct []int
			for _, n := range a {
				if n < 50 && !slices.Contains(distinct, n) {
					distinct = append(distinct, n)
				}
			}
			for name, value := range map[string]types.Value{
				"array_sort": spell(slices.Sorted(slices.Values(a))), "array_distinct": spell(distinct),
				"array_concat":  spell(slices.Concat(a, b)),
				"array_has_any": slices.ContainsFunc(b, func(n int) bool { return n < 50 && slices.Contains(a, n) }),
				"array_has_all": !slices.ContainsFunc(b, func(n int) bool { return n < 50 && !slices.Contains(a, n) }),
			} {
				want[name] = append(want[name], value)
			}
		}
		for name, values := range want {
			args := []Expr{NewColumn(1, "a", typ), NewColumn(2, "b", typ)}
			call, err := NewCall(name, args[:2-types.Bit(name == "array_sort" || name == "array_distinct")]...)
			if err != nil {
				t.Fatal(err)
			}
			got, err := Compile(call, []ColumnID{1, 2}).Eval(batch.Slice(3, batch.Len))
			if err != nil {
				t.Fatal(err)
			}
			for i, value := range values[3:] {
				if a, b := types.Format(call.Type(), got.Value(i)), types.Format(call.Type(), value); a != b {
					t.Fatalf("%s of %v: %s, want %s", name, batch.Row(i+3), a, b)
				}
			}
		}
	}
}

func TestUUIDsAreOfVersion4AndRandomElsewhere(t *testing.T) {
	v, _ := randomUUIDs(types.StringType)(nil, 2000)
	seen := map[[2]int]bool{}
	for i := range v.Len {
		id, err := uuid.ParseBytes(v.Bytes(i))
		if err != nil || id.Version() != 4 || id.Variant() != uuid.RFC4122 || id.String() != string(v.Bytes(i)) {
			t.Fatalf("%s: %v", v.Bytes(i), err)
		}
		for at, c := range v.Bytes(i) {
			seen[[2]int{at, int(c)}] = true
		}
	}
	if want := 30*16 + 4 + 1 + 4; len(seen) != want {
		t.Errorf("%d pairs of place and digit, want %d", len(seen), want)
	}
}
