package cast

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/flightd/flightd/internal/types"
)

// An exponent of 0 changes no number, and takes it the long way.
func TestShortNumeralsAreReadAsLongOnes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := strconv.FormatUint(r.Uint64()>>r.IntN(65), 10)
		if point := r.IntN(len(text) + 2); point <= len(text) {
			text = text[:point] + "." + text[point:]
		}
		text = []string{"", "-", "+"}[r.IntN(3)] + text
		want, _ := strconv.ParseFloat(text, 64)
		if got, ok := parseFloat[float64](text); !ok || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%s: %v", text, got)
		}
		to := types.DecimalOf(types.MaxDecimalPrecision, r.IntN(19))
		long, _ := parseExact(text+"e0", to)
		if got, ok := parseExact(text, to); ok && got != long || !ok && len(text) < 20 {
			t.Fatalf("%s as %s: %v, want %v", text, to.Name(), got, long)
		}
	}
}
