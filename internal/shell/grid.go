package shell

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/types"
)

const (
	separator = " | "
	// leastWidth is as far as a column is narrowed before others are left out.
	leastWidth = 12
)

// grid is the aligned form: a line for each row.
type grid struct {
	out     *bufio.Writer
	columns []gridColumn // those that are shown
	omitted int
	width   int // of the terminal, or 0
}

type gridColumn struct {
	index        int // in a row; -1 for the column that stands for those left out
	name         string
	width, least int
	isNumber     bool
	isCut        bool
}

// newGrid makes the columns as wide as the sample needs, within any terminal's width.
func newGrid(out *bufio.Writer, fields []types.Field, sample [][]string, width int) *grid {
	g := &grid{out: out, width: width}
	for i, f := range fields {
		c := gridColumn{index: i, name: Escape(f.Name), isNumber: f.Type.IsNumeric()}
		for _, cells := range sample {
			for line := range strings.SplitSeq(g.escape(cells[i], len(fields)), "\n") {
				c.width = max(c.width, displayWidth(line))
			}
		}
		// Only the name of a column of numbers, times or labels is cut: a part of such a value is of no use.
		if c.least = leastWidth; !f.Type.IsText() && !f.Type.IsBinary() && !f.Type.IsNested() {
			c.least = max(c.least, c.width)
		}
		c.width = max(c.width, displayWidth(c.name))
		if width == 0 {
			c.width = min(c.width, maxPadding)
		}
		c.least = min(c.least, c.width)
		g.columns = append(g.columns, c)
	}
	if width > 0 {
		g.omit()
		g.narrow()
	}
	return g
}

// escape lets the only column on a terminal keep its lines, as a plan or a definition has them.
func (g *grid) escape(cell string, columns int) string {
	if g.width > 0 && columns == 1 {
		return escapeBut(cell, "\n")
	}
	return Escape(cell)
}

// omit leaves out columns from the middle, until the others can fit.
func (g *grid) omit() {
	all := g.columns
	needed := -len(separator)
	for _, c := range all {
		needed += c.least + len(separator)
	}
	if needed <= g.width || len(all) < 2 {
		return
	}
	room := g.width - 1 - all[0].least - len(separator)
	left, right := 1, len(all)
	for {
		next := left
		if left > len(all)-right {
			next = right - 1
		}
		if room -= all[next].least + len(separator); room < 0 {
			break
		} else if next == left {
			left++
		} else {
			right--
		}
	}
	g.omitted = right - left
	g.columns = slices.Replace(all, left, right, gridColumn{index: -1, name: ellipsis, width: 1, least: 1})
}

// narrow takes from the widest columns until the line fits.
func (g *grid) narrow() {
	excess := -len(separator) - g.width
	for i := range g.columns {
		c := &g.columns[i]
		if c.width > g.width {
			c.width, c.isCut = g.width, true
		}
		excess += c.width + len(separator)
	}
	for ; excess > 0; excess-- {
		widest := &g.columns[0] // even below its least, if nothing else is left
		for i := range g.columns {
			if c := &g.columns[i]; c.width > c.least && (c.width > widest.width || widest.width <= widest.least) {
				widest = c
			}
		}
		widest.width, widest.isCut = max(1, widest.width-1), true
	}
}

func (g *grid) isWhole() bool {
	return g.omitted == 0 && !slices.ContainsFunc(g.columns, func(c gridColumn) bool { return c.isCut })
}

func (g *grid) omittedColumns() int { return g.omitted }

func (g *grid) header() {
	g.line(func(c gridColumn) string { return c.name })
	rule := make([]string, len(g.columns))
	for i, c := range g.columns {
		rule[i] = strings.Repeat("-", c.width)
	}
	fmt.Fprintln(g.out, strings.Join(rule, "-+-"))
}

func (g *grid) gap() { g.line(func(gridColumn) string { return ellipsis }) }

func (g *grid) row(_ int64, cells []string) {
	if len(cells) == 1 && g.width > 0 && !g.columns[0].isNumber {
		fmt.Fprintln(g.out, g.escape(cells[0], 1)) // whole: the terminal wraps it, and it can be copied
		return
	}
	g.line(func(c gridColumn) string {
		if c.index < 0 {
			return ellipsis
		}
		return Escape(cells[c.index])
	})
}

// line lets a value that is wider than the sample's push the others aside, unless its column is cut.
func (g *grid) line(cellOf func(gridColumn) string) {
	cells := make([]string, len(g.columns))
	for i, c := range g.columns {
		cell := cellOf(c)
		if c.isCut && (!c.isNumber || cell == c.name) {
			cell = shorten(cell, c.width)
		}
		if c.isNumber {
			cell = padding(cell, c.width) + cell
		} else if i < len(cells)-1 {
			cell += padding(cell, c.width)
		}
		cells[i] = cell
	}
	fmt.Fprintln(g.out, strings.Join(cells, separator))
}
