package shell

import (
	"bufio"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/flightd/flightd/internal/types"
)

const (
	// measuredRows are held back to find the columns' widths; the rest stream.
	measuredRows = 1000
	// maxPadding keeps one long value from widening every row. It is not cut.
	maxPadding = 100
)

type table struct {
	out     *bufio.Writer
	columns []types.Field
	held    [][]string
	widths  []int // nil while rows are held
	rows    int64
}

func newTable(out *bufio.Writer, columns []types.Field) *table {
	header := make([]string, len(columns))
	for i, c := range columns {
		header[i] = Escape(c.Name)
	}
	return &table{out: out, columns: columns, held: [][]string{header}}
}

func (t *table) row(values []types.Value) {
	cells := make([]string, len(values))
	for i, value := range values {
		if data, ok := value.(string); ok && t.columns[i].Type.Kind == types.Blob {
			cells[i] = "<" + count(int64(len(data)), "byte") + ">"
		} else {
			cells[i] = Escape(types.Format(t.columns[i].Type, value))
		}
	}
	t.rows++
	if t.widths != nil {
		t.line(cells)
	} else if t.held = append(t.held, cells); t.rows == measuredRows {
		t.release()
	}
}

func (t *table) end() {
	t.release()
	fmt.Fprintf(t.out, "(%s)\n", count(t.rows, "row"))
}

func (t *table) release() {
	if t.widths != nil {
		return
	}
	t.widths = make([]int, len(t.columns))
	rule := make([]string, len(t.columns))
	for i := range t.columns {
		for _, cells := range t.held {
			t.widths[i] = min(max(t.widths[i], displayWidth(cells[i])), maxPadding)
		}
		rule[i] = strings.Repeat("-", t.widths[i])
	}
	t.line(t.held[0])
	fmt.Fprintln(t.out, strings.Join(rule, "-+-"))
	for _, cells := range t.held[1:] {
		t.line(cells)
	}
	t.held = nil
}

func (t *table) line(cells []string) {
	for i, cell := range cells {
		padding := strings.Repeat(" ", max(0, t.widths[i]-displayWidth(cell)))
		if t.columns[i].Type.IsNumeric() {
			cells[i] = padding + cell
		} else if i < len(cells)-1 {
			cells[i] = cell + padding
		}
	}
	fmt.Fprintln(t.out, strings.Join(cells, " | "))
}

func displayWidth(text string) (columns int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			columns += 2
		case !unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
			columns++
		}
	}
	return columns
}
