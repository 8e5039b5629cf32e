package textfile

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

// What a quick reader takes, the standard library must read alike; and it must take what programs write.
func TestQuickReadersAgreeWithTheLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	const noise = "0123456789-.:/ TZe\x00\x10\x14\x80\xba\xff"
	for range 100_000 {
		moment := time.Unix(rng.Int64N(280e9)-30e9, rng.Int64N(1e6)*1e3*rng.Int64N(2)).UTC()
		number := (rng.Int64N(2e16-1) - 1e16 + 1) >> rng.IntN(54)
		clean := []string{
			fmt.Sprint(number), strconv.FormatFloat(float64(number%1e9)/100, 'f', rng.IntN(6), 64), fmt.Sprint(number%2 == 0),
			moment.Format(time.DateOnly), moment.Format("2006-01-02 15:04:05.999999"), moment.Format(time.RFC3339Nano),
		}[rng.IntN(6)]
		text := []byte(clean + "9.9.9.9.")[:len(clean)]
		if rng.IntN(2) == 0 {
			text[rng.IntN(len(text))] = noise[rng.IntN(len(noise))]
		}
		s, taken := string(text), false
		check := func(ok bool, got, want any, err error) {
			if taken = taken || ok; ok && (err != nil || got != want) {
				t.Fatalf("%q gives %v, not %v (%v)", s, got, want, err)
			}
		}
		n, ok := quickInteger(text)
		wantN, err := strconv.ParseInt(s, 10, 64)
		check(ok, n, wantN, err)
		f, ok := quickFloat(text, '.')
		wantF, err := strconv.ParseFloat(s, 64)
		check(ok, math.Float64bits(f), math.Float64bits(wantF), err)
		b, ok := quickBoolean(text)
		check(ok, fmt.Sprint(b), strings.ToLower(s), nil)
		days, ok := quickDate(text)
		want, err := time.Parse(time.DateOnly, s)
		check(ok, int64(days)*secondsPerDay, want.Unix(), err)
		for zoned, suffix := range map[bool]string{false: "Z", true: ""} {
			micros, ok := quickMicros(text, zoned)
			want, err = time.Parse(time.RFC3339, strings.Replace(s, " ", "T", 1)+suffix)
			check(ok, micros, want.UnixMicro(), err)
		}
		if !taken && s == clean && !strings.Contains(s, "-02-29") {
			t.Fatalf("%q is declined", s)
		}
	}
}
