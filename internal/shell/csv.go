package shell

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// csv writes NULL as nothing and empty text as "", which encoding/csv cannot.
type csv struct {
	out      *bufio.Writer
	columns  []types.Field
	terminal bool
}

func newCSV(out *bufio.Writer, columns []types.Field, terminal bool) *csv {
	c := &csv{out, columns, terminal}
	header := types.Names(columns)
	for i, name := range header {
		header[i] = c.cell(types.StringType, name)
	}
	fmt.Fprintln(out, strings.Join(header, ","))
	return c
}

func (c *csv) write(b *vector.Batch) error {
	for i := range b.Len {
		c.row(b.Row(i))
	}
	return nil
}

func (c *csv) row(values []types.Value) {
	cells := make([]string, len(values))
	for i, value := range values {
		if value != nil {
			cells[i] = c.cell(c.columns[i].Type, value)
		}
	}
	fmt.Fprintln(c.out, strings.Join(cells, ","))
}

func (c *csv) release() {}

func (c *csv) end() error { return nil }

func (c *csv) cell(t *types.Type, value types.Value) string {
	text := types.Format(t, value)
	if t.Layout() == types.Strings && startsFormula(text) {
		text = "'" + text
	}
	if c.terminal {
		text = Escape(text)
	}
	// Some spreadsheets split at semicolons and tabs too.
	if text == "" || strings.ContainsAny(text, "\",;\t\r\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

// startsFormula lets the kinds of changed rows through, which a spreadsheet can only take for unknown names.
func startsFormula(text string) bool {
	switch text {
	case "+I", "-U", "+U", "-D":
		return false
	}
	text = strings.TrimLeft(text, " \t\r\n")
	return text != "" && strings.ContainsRune("=+-@", rune(text[0]))
}
