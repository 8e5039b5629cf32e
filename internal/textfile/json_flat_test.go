package textfile

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/vector"
)

// The flat parser must change neither the rows nor the error of any lines, whole or damaged.
func TestFlatParserAgreesWithTheGeneralOne(t *testing.T) {
	lines := []string{
		`{"n":-12,"s":"a\"\u00e9\n\\","x":1.5e3,"b":true,"d":"2024-01-02"}`, `{"n": 1, "s": "", "x": null, "d": ""}` + "\r",
		`{"s":"long enough to span words","b":false}`, `{"x":2,"n":3}`, `{"s":null}`,
	}
	inference, _ := Infer(JSON, nil)
	if err := inference.Add(t.Context(), strings.NewReader(strings.Join(lines, "\n"))); err != nil {
		t.Fatal(err)
	}
	s, err := inference.Schema()
	if err != nil || newFlatParser(s, s.Fields) == nil {
		t.Fatal("no flat parser", err)
	}
	rng := rand.New(rand.NewPCG(1, 0))
	for range 20_000 {
		const noise = "{}[]\",:\\\n\r 1e-nu"
		data := []byte(lines[rng.IntN(len(lines))] + "\n" + lines[rng.IntN(len(lines))] + "\n")
		for range rng.IntN(3) {
			data[rng.IntN(len(data)-1)] = noise[rng.IntN(len(noise))]
		}
		read := func(flat bool) (rows string) {
			p := newJSONParser(s, s.Fields, func(b *vector.Batch) error {
				for i := range b.Len {
					rows += fmt.Sprintf("%#v", b.Row(i))
				}
				return nil
			})
			if !flat {
				p.flat = nil
			}
			err := p.parse(&chunk{data: data, lineEnd: '\n'})
			return fmt.Sprint(rows, cmp.Or(err, errEnough))
		}
		if got, want := read(true), read(false); got != want {
			t.Fatalf("%q gives\n%s, not\n%s", data, got, want)
		}
	}
}
