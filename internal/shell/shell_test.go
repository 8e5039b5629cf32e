package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func randomText(r *rand.Rand, most int, parts ...string) string {
	var text strings.Builder
	for range r.IntN(most + 1) {
		text.WriteString(parts[r.IntN(len(parts))])
	}
	return text.String()
}

func TestSplitAgreesWithTheLexer(t *testing.T) {
	r, compared := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		text := randomText(r, 12, "a ", ";", "\n", "\r\n", "'", `"`, "`", "--", "/*", "*/ ", " ", "é", `';\q'`, "\uFEFF")
		want, err := sql.Split(text)
		if pieces, _ := split(text); err == nil && !slices.ContainsFunc(pieces, func(p piece) bool { return p.isCommand }) {
			var got []string
			for _, p := range pieces {
				statements, _ := sql.Split(p.text) // drops the comments at its end
				got = append(got, strings.Join(statements, "\x00"))
			}
			if compared++; !slices.Equal(got, want) {
				t.Fatalf("%q: got %q, want %q", text, got, want)
			}
		}
	}
	if compared < 2000 {
		t.Errorf("compared only %d texts", compared)
	}
}

func TestTablesFitTheTerminal(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	text := func(most int) string {
		return randomText(r, most, "a", "日", "é", "👩‍🔬", "\x1b", "\u202e", "\n", " ", "\xff")
	}
	for range 500 {
		var columns []types.Field
		for range 2 + r.IntN(12) {
			columns = append(columns, types.Field{Name: text(20), Type: []*types.Type{types.StringType, types.BigIntType}[r.IntN(2)]})
		}
		b := vector.NewBatch(columns)
		for range r.IntN(9) {
			var row []types.Value
			for _, c := range columns {
				if c.Type.IsText() {
					row = append(row, text(50))
				} else {
					row = append(row, r.Int64N(1e9))
				}
			}
			b.AppendValues(row...)
		}
		s := style{width: 40 + r.IntN(120), maxRows: r.IntN(6), expanded: []string{"on", "off", "auto"}[r.IntN(3)]}
		for line := range strings.SplitSeq(tableText(columns, s, b), "\n") {
			if displayWidth(line) > s.width || strings.ContainsAny(line, "\x1b\u202e\uFFFD") {
				t.Fatalf("%+v: %q", s, line)
			}
		}
	}
}

func tableText(columns []types.Field, s style, batches ...*vector.Batch) string {
	var text strings.Builder
	out := bufio.NewWriter(&text)
	table := newTable(out, columns, s)
	for _, b := range batches {
		_ = table.write(b)
	}
	_ = table.end()
	out.Flush()
	return text.String()
}

func TestLongResultsShowTheirEnds(t *testing.T) {
	columns := types.FieldsOf(types.BigIntType, "n")
	for rows, want := range map[int]string{4: "n - 1 2 3 4 (4 rows)", 5: "n - 1 2 … 4 5 (5 rows, 4 shown)", 9: "n - 1 2 … 8 9 (9 rows, 4 shown)"} {
		for size := 1; size <= rows; size++ {
			var batches []*vector.Batch
			for n := range rows {
				if n%size == 0 {
					batches = append(batches, vector.NewBatch(columns))
				}
				batches[n/size].AppendValues(int64(n + 1))
			}
			if got := strings.Join(strings.Fields(tableText(columns, style{width: 30, maxRows: 4}, batches...)), " "); got != want {
				t.Errorf("in batches of %d: got %q, want %q", size, got, want)
			}
		}
	}
}

func TestReports(t *testing.T) {
	for _, c := range []struct{ script, message, want string }{
		{"a;\n\n  b\n 日\tc;", "line 2, column 4: no c", "f:4:4: no c\nLINE 4:  日 c\n            ^"},
		{"a; b c;", "syntax error at line 1, column 3: found c", "f:1:6: syntax error: found c\nLINE 1: a; b c\n             ^"},
		{"a;\nb\x1b;", "line 1, column 3: \x1b", "f:2:3: \\x1b\nLINE 2: b\\x1b\n             ^"},
		{"a;\nb;", "x.csv: line 1, column 1: bad", "f:2: x.csv: line 1, column 1: bad"},
		{"a;\nb;", "line 7, column 1: bad", "f:2: line 7, column 1: bad"},
	} {
		pieces, _ := split(c.script)
		if got := report("f", pieces[1], errors.New(c.message), 80).Error(); got != c.want {
			t.Errorf("got\n%s\nwant\n%s", got, c.want)
		}
	}
}

func TestCompletion(t *testing.T) {
	answers := map[string][]string{
		"SHOW DATABASES": {"shop", "sys"}, "SHOW TABLES": {"sales", "Big one", "s\x1b[2J"}, "SHOW TABLES IN `shop`": {"orders", "order"},
		"DESCRIBE `shop`.`orders`": {"price", "prize"}, "DESCRIBE `sales`": {"profit"}, "SHOW FUNCTIONS": {"upper"},
	}
	s := &Shell{run: func(_ context.Context, query string, out Result) error {
		b := vector.NewBatch(types.FieldsOf(types.StringType, "name"))
		for _, name := range answers[query] {
			b.AppendValues(name)
		}
		return out.Write(b)
	}}
	for text, want := range map[string]string{
		"sel|": "select ", "x; SEL|": "SELECT ", "select upp|": "upper(", "select 'upp|": "", "use sh|": "shop", `\ti|`: `\timing `,
		"select * from s|": "sales,shop.,sys.", "select * from shop.o|": `"order",orders`, `\d b|`: `"Big one"`,
		`select * from sales, "Big o|`:                       `"Big one"`,
		"select (o.| from shop.orders as o join sales":       "price,prize",
		"select prof| from shop.orders o, sales; from other": "profit",
	} {
		before, after, _ := strings.Cut(text, "|")
		if got := strings.Join(s.complete(t.Context(), before, after).choices, ","); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestHistoryIsPrivateAndBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	var old strings.Builder
	for i := range 2*historyEntries + 1 {
		fmt.Fprintf(&old, "\"%d\"\n", i)
	}
	if err := os.WriteFile(path, []byte(old.String()), 0o644); err != nil {
		t.Fatal(err)
	}
	first, err := openHistory(path)
	for _, entry := range []string{"a\nb", "a\nb", " hidden", "SET 's3.secret-key' = 'x'"} {
		err = errors.Join(err, first.add(entry))
	}
	first.close()
	second, again := openHistory(path)
	defer second.close()
	info, _ := os.Stat(path)
	if err != nil || again != nil || info.Mode() != 0o600 || second.Len() != historyEntries+1 || second.entries[historyEntries] != "a\nb" {
		t.Errorf("%v, %v, mode %v, %d entries", err, again, info.Mode(), second.Len())
	}
}
