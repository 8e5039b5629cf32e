package shell

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// Up to measuredRows and measuredBytes are held back to find the columns' widths; the rest stream.
	measuredRows  = 1000
	measuredBytes = 4 << 20
	// maxPadding keeps one long value from widening every row.
	maxPadding = 100
)

// style is how a table is to look.
type style struct {
	width    int    // of the terminal; 0 if there is none, and nothing is cut
	maxRows  int    // beyond these, only the first and last are shown; 0 shows all
	expanded string // on, off or auto
}

// A layout prints rows of cells in a form that it chose from the first of them.
type layout interface {
	row(number int64, cells []string)
	gap() // stands for rows that are left out
	omittedColumns() int
}

// table prints a result for people, in bounded memory.
type table struct {
	out      *bufio.Writer
	columns  []types.Field
	spellers []speller
	style    style

	rows      int64
	first     [][]string // held until there is a layout
	heldBytes int
	last      [][]string // the newest rows beyond the first half of maxRows
	layout    layout
}

func newTable(out *bufio.Writer, columns []types.Field, s style) *table {
	t := &table{out: out, columns: columns, style: s}
	for _, c := range columns {
		t.spellers = append(t.spellers, newSpeller(c.Type))
	}
	return t
}

func (t *table) write(b *vector.Batch) error {
	tail := t.style.maxRows / 2
	for i := range b.Len {
		switch t.rows++; {
		case t.style.maxRows > 0 && t.rows > int64(t.style.maxRows-tail):
			if i >= b.Len-tail {
				t.last = append(t.last, t.cells(b, i))
			}
		case t.layout != nil:
			t.layout.row(t.rows, t.cells(b, i))
		default:
			t.hold(t.cells(b, i))
		}
	}
	t.last = slices.Delete(t.last, 0, max(0, len(t.last)-tail))
	return nil
}

func (t *table) cells(b *vector.Batch, row int) []string {
	cells := make([]string, len(t.columns))
	for i, value := range b.Row(row) {
		cells[i] = t.spellers[i].spell(value)
	}
	return cells
}

func (t *table) hold(cells []string) {
	const cellOverhead = 16
	t.first = append(t.first, cells)
	for _, cell := range cells {
		t.heldBytes += len(cell) + cellOverhead
	}
	if len(t.first) == measuredRows || t.heldBytes >= measuredBytes {
		t.release()
	}
}

func (t *table) release() {
	if t.layout != nil {
		return
	}
	g := newGrid(t.out, t.columns, slices.Concat(t.first, t.last), t.style.width)
	if t.rows > 0 && (t.style.expanded == "on" || t.style.expanded == "auto" && !g.isWhole()) {
		t.layout = newRecords(t.out, t.columns, t.style.width)
	} else {
		g.header()
		t.layout = g
	}
	for i, cells := range t.first {
		t.layout.row(int64(i+1), cells)
	}
	t.first = nil
}

func (t *table) end() error {
	t.release()
	summary, remedies := count(t.rows, "row"), []string{}
	if shown := t.style.maxRows; shown > 0 && t.rows > int64(shown) {
		t.layout.gap()
		summary, remedies = fmt.Sprintf("%s, %d shown", summary, shown), append(remedies, `\maxrows 0 shows all rows`)
	}
	for i, cells := range t.last {
		t.layout.row(t.rows-int64(len(t.last)-i-1), cells)
	}
	if omitted := t.layout.omittedColumns(); omitted > 0 {
		summary += fmt.Sprintf("; %d columns, %d shown", len(t.columns), len(t.columns)-omitted)
		remedies = append(remedies, `\x shows all columns`)
	}
	summary = "(" + summary + ")"
	if hint := "  " + strings.Join(remedies, "; "); len(remedies) > 0 && len(summary+hint) <= t.style.width {
		summary += hint
	}
	fmt.Fprintln(t.out, summary)
	return nil
}

// records is the expanded form: a line for each value, which is never cut.
type records struct {
	out              *bufio.Writer
	names            []string
	nameWidth, width int
}

func newRecords(out *bufio.Writer, columns []types.Field, width int) *records {
	r := &records{out: out, width: width}
	for _, c := range columns {
		name := Escape(c.Name)
		if width > 0 {
			name = shorten(name, width/2)
		}
		r.names, r.nameWidth = append(r.names, name), max(r.nameWidth, displayWidth(name))
	}
	return r
}

func (r *records) row(number int64, cells []string) {
	const ruleWidth = 32
	title := fmt.Sprintf("-[ RECORD %d ]", number)
	fmt.Fprintln(r.out, title+strings.Repeat("-", max(0, min(ruleWidth, r.width)-len(title))))
	for i, cell := range cells {
		lines := []string{Escape(cell)}
		if r.width > 0 {
			lines = wrap(escapeBut(cell, "\n"), r.width-r.nameWidth-len(separator))
		}
		name := r.names[i]
		for _, line := range lines {
			fmt.Fprintln(r.out, name+padding(name, r.nameWidth)+separator+line)
			name = ""
		}
	}
}

func (r *records) gap() { fmt.Fprintln(r.out, ellipsis) }

func (r *records) omittedColumns() int { return 0 }
