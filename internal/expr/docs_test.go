package expr

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

const docsFile = "../../docs/functions.md"

var updateDocs = flag.Bool("update-docs", false, "write docs/functions.md")

const docsOpening = `# Functions

<!-- Made from the function tables by: go test ./internal/expr -run Docs -update-docs -->

Functions mean what they mean in DuckDB, also under the names that other engines give them. Overflow, a
failed cast and division by zero are errors. A NULL argument gives NULL unless the entry says otherwise.
One function may return up to %d MiB for a batch of rows.

Sessions are in UTC, and an instant is a TIMESTAMP WITH LOCAL TIME ZONE. An interval has months, days and
microseconds: write ~INTERVAL 3 DAY~, ~INTERVAL (n) MONTH~ or ~INTERVAL '1 year 2 days 03:04:05'~. Adding months
stops at the end of a shorter month. Comparing, sorting and grouping count a month as 30 days.
No column can hold an interval or JSON, and clients receive both as text.
`

func docsEntry(doc string, aliases []string) string {
	usage, meaning, _ := strings.Cut(doc, ": ")
	if strings.HasSuffix(usage, "'") { // the colon of a row literal
		at := strings.LastIndex(doc, ": ")
		usage, meaning = doc[:at], doc[at+2:]
	}
	entry := "- `" + usage + "`"
	if meaning != "" {
		entry += ": " + strings.NewReplacer(`\`, `\\`, "*", `\*`, "$", `\$`).Replace(meaning)
	}
	if len(aliases) > 0 {
		entry += ". Also `" + strings.Join(aliases, "`, `") + "`"
	}
	return entry + "\n"
}

func docs() string {
	var out strings.Builder
	fmt.Fprintf(&out, strings.ReplaceAll(docsOpening, "~", "`"), maxResultBytes>>20)
	for _, family := range families {
		out.WriteString("\n## " + family.title + "\n\n")
		for _, f := range family.functions {
			out.WriteString(docsEntry(f.doc, f.aliases))
		}
	}
	out.WriteString("\n## Aggregates\n\n")
	for _, name := range slices.Sorted(maps.Keys(aggregates)) {
		if f := aggregates[name]; f.name == name {
			out.WriteString(docsEntry(f.doc, f.aliases))
		}
	}
	out.WriteString("\n## Window functions\n\n")
	for _, name := range slices.Sorted(maps.Keys(windowFunctions)) {
		out.WriteString(docsEntry(windowFunctions[name].doc, nil))
	}
	return out.String()
}

func TestDocsAreCurrent(t *testing.T) {
	if *updateDocs {
		if err := os.WriteFile(docsFile, []byte(docs()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, err := os.ReadFile(docsFile); err != nil || string(written) != docs() {
		t.Fatalf("docs/functions.md is stale (%v); run go test ./internal/expr -run Docs -update-docs", err)
	}
}

func TestNoNameIsTakenTwice(t *testing.T) {
	seen := map[string]bool{}
	for _, family := range families {
		for _, f := range family.functions {
			for _, name := range append([]string{f.name}, f.aliases...) {
				if _, window := windowFunctions[name]; seen[name] || IsAggregate(name) || window {
					t.Errorf("%s names two functions", name)
				}
				seen[name] = true
			}
		}
	}
}
