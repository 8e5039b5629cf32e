package pvfs

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Path{
		"pvfs://":                 {},
		"PVFS://c/":               {Catalog: "c"},
		"pvfs://c/d/t":            {"c", "d", "t", ""},
		"pvfs://c/d/t/a b/%2e%2e": {"c", "d", "t", "a b/%2e%2e"},
	} {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("Parse(%q) = %#v, %v", text, got, err)
		}
	}
	for _, rest := range []string{"..", "a/../b", ".", "a//b", `a\b`, "a\x00", "\xff", strings.Repeat("a", 256), strings.Repeat("a/", 400)} {
		if got, err := Parse("pvfs://c/d/t/" + rest); err == nil {
			t.Errorf("%q passed as %#v", rest, got)
		}
	}
}
