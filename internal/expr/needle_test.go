package expr

import (
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"strings"
	"testing"
)

func TestNeedleRulesOutNoMatch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	draw := func(most int, pieces ...string) string {
		var s strings.Builder
		for range r.IntN(most + 1) {
			s.WriteString(pieces[r.IntN(len(pieces))])
		}
		return s.String()
	}
	var matched, ruledOut int
	for range 3000 {
		source := draw(1, "(?i)") + draw(6, "a", "B", "k", "s", "i", "é", "\ufffd", "/", "(ab)+", "b?", "(a|k)", ".", "(?i:b)")
		tree, err := syntax.Parse(source, syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		re, n := regexp.MustCompile(source), regexpNeedle(tree)
		literal := draw(4, "a", "B", "k", "i", "é", "/")
		for range 10 {
			s := draw(70, "a", "A", "b", "B", "k", "\u212a", "\u017f", "\u0130", "é", "É", "\xff", "/", "-")
			if n.length > 0 && n.search(s) != n.searchPortably(s) && (n.fold != 0 || !n.search(s)) {
				t.Fatalf("the searches differ for %q in %q", source, s)
			}
			if re.MatchString(s) && !n.mayBeIn(s) {
				t.Fatalf("%q is ruled out, but matches %q", s, source)
			}
			lowered := string(appendLower(nil, literal))
			if folded := newNeedle(lowered, true); strings.Contains(string(appendLower(nil, s)), lowered) && !folded.mayBeIn(s) {
				t.Fatalf("%q is ruled out, but holds %q", s, literal)
			}
			if re.MatchString(s) {
				matched++
			} else if !n.mayBeIn(s) {
				ruledOut++
			}
		}
	}
	if matched < 1000 || ruledOut < 1000 {
		t.Errorf("only %d texts matched and %d were ruled out", matched, ruledOut)
	}
}
