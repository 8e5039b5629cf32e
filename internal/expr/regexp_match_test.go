package expr

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/vector"
)

func randomPattern(r *rand.Rand, depth int) string {
	atoms := strings.Fields(`a b c é K . [ab] [^a] \w \s \pL \b \B ^ $ (?m:^) (?m:$) (?s:.) (?i:k) (?i:É) () ab \x{FFFD}`)
	if depth == 0 {
		return atoms[r.IntN(len(atoms))]
	}
	a, b := randomPattern(r, r.IntN(depth)), randomPattern(r, depth-1)
	repeat := []string{"*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}"}[r.IntN(8)]
	return []string{a + b, a + b, a + "|" + b, "(" + b + ")", "(" + b + ")" + repeat, a + "(?:" + b + ")" + repeat}[r.IntN(6)]
}

func TestMatcherFindsWhatRegexpFinds(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	letters := []string{"a", "a", "b", "c", "é", "k", "\u212a", " ", "\n", "\xff", "\xc3"}
	var m matcher
	var own, left int
	for range 4000 {
		source := randomPattern(r, 4)
		reference, anchored := regexp.MustCompile(source), regexp.MustCompile(`\A(?:`+source+`)\z`)
		p, _ := regexpCall{}.prepare(source, "")
		whole, _ := regexpCall{whole: true}.prepare(source, "")
		for range 20 {
			var text string
			for range r.IntN(10) {
				text += letters[r.IntN(len(letters))]
			}
			for _, most := range []int{1, -1} {
				want := slices.Concat(reference.FindAllStringSubmatchIndex(text, most)...)
				if got := m.find(p, text, most); !slices.Equal(got, want) {
					t.Fatalf("%q in %q: %v, want %v", source, text, got, want)
				}
			}
			if m.steps < 0 {
				left++
			} else {
				own++
			}
			if got := m.matches(whole, text); got != anchored.MatchString(text) {
				t.Fatalf("%q as all of %q: %v", source, text, got)
			}
			parts := vector.New(textsType)
			splitAtMatches(parts, text, p, &m)
			var got []string
			for i := range parts.Children[0].Len {
				got = append(got, string(parts.Children[0].Bytes(i)))
			}
			if want := reference.Split(text, -1); !slices.Equal(got, want) {
				t.Fatalf("%q splits %q into %q, want %q", source, text, got, want)
			}
		}
	}
	if left == 0 || own < 5*left {
		t.Errorf("the matcher did %d texts and left %d", own, left)
	}
}

func TestMatcherLeavesHardTextsToRegexp(t *testing.T) {
	text := strings.Repeat("a", 50_000)
	for source, want := range map[string]int{`(a+)+b|a$`: len(text), `(?:a|aa)*$`: len(text), `(a*)*`: len(text)} {
		p, _ := regexpCall{}.prepare(source, "")
		var m matcher
		if got := m.find(p, text, 1); len(got) == 0 || got[1] != want || len(m.choices) > maxChoices+1 {
			t.Errorf("%s: %v, with %d choices", source, got, len(m.choices))
		}
	}
}
