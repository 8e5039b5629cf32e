package shell

import (
	"bufio"
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

func printed(t *testing.T, format string, terminal bool, columns []types.Field, b *vector.Batch) string {
	t.Helper()
	var out strings.Builder
	p := &printer{ctx: t.Context(), out: bufio.NewWriter(&out), name: format, terminal: terminal, admit: func() error { return nil }}
	if err := p.Begin(columns, false); err != nil {
		t.Fatal(err)
	}
	if err := p.Write(b); err != nil {
		t.Fatal(err)
	}
	if err := p.end(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFormats(t *testing.T) {
	columns := []types.Field{
		{Name: "n", Type: types.DoubleType}, {Name: "=text", Type: types.StringType}, {Name: "b", Type: types.BlobType},
	}
	b := vector.NewBatch(columns)
	b.AppendValues(-1.5, "=1+1", "abc")
	b.AppendValues(nil, "", nil)
	b.AppendValues(math.NaN(), "\x1b[2J\u009b", "")
	b.AppendValues(10.0, "日本,\"\n", "\x00")
	for _, c := range []struct {
		format   string
		terminal bool
		want     string
	}{
		{"table", false, `   n | =text         | b
-----+---------------+----------
-1.5 | =1+1          | <3 bytes>
NULL |               | NULL
 nan | \x1b[2J\u009b | <0 bytes>
10.0 | 日本,"\n      | <1 byte>
(4 rows)
`},
		{"csv", true, `n,'=text,b
-1.5,'=1+1,abc
,"",
nan,\x1b[2J\u009b,""
10.0,"日本,""\n",\x00
`},
		{"csv", false, "n,'=text,b\n-1.5,'=1+1,abc\n,\"\",\nnan,\x1b[2J\u009b,\"\"\n10.0,\"日本,\"\"\n\",\\x00\n"},
		{"json", false, `{"n":-1.5,"=text":"=1+1","b":"YWJj"}
{"n":null,"=text":"","b":null}
{"n":"nan","=text":"\u001b[2J\u009b","b":""}
{"n":10.0,"=text":"日本,\"\n","b":"AA=="}
`},
	} {
		if got := printed(t, c.format, c.terminal, columns, b); got != c.want {
			t.Errorf("%s, terminal %v: got\n%s\nwant\n%s", c.format, c.terminal, got, c.want)
		}
	}
}

func TestEveryTypeGivesOneLinePerRow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	columns := vectortest.Fields(r)
	b := vectortest.Batch(r, columns, measuredRows+5)
	for format, extraLines := range map[string]int{"table": 3, "csv": 1, "json": 0} {
		lines := 0
		for line := range strings.Lines(printed(t, format, true, columns, b)) {
			lines++
			if format == "json" && !json.Valid([]byte(line)) {
				t.Fatalf("not JSON: %s", line)
			}
		}
		if lines != b.Len+extraLines {
			t.Errorf("%s: %d lines for %d rows", format, lines, b.Len)
		}
	}
}
