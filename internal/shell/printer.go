package shell

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// format spells one result. Write errors surface when the printer flushes.
type format interface {
	row(values []types.Value)
	release() // writes what it holds back
	end()
}

// Printer prints one result after another: Begin, Write for each batch, End.
// It is not safe for concurrent use.
type Printer struct {
	out       *bufio.Writer
	newFormat func(columns []types.Field) format
	forPeople bool
	current   format
	live      bool
}

// NewPrinter returns a printer of the format table, csv or json. CSV has no
// escapes, so it keeps control characters unless out is a terminal.
func NewPrinter(out io.Writer, name string, terminal bool) (*Printer, error) {
	p := &Printer{out: bufio.NewWriter(out)}
	switch name {
	case "table":
		p.newFormat = func(columns []types.Field) format { return newTable(p.out, columns) }
		p.forPeople = true
	case "csv":
		p.newFormat = func(columns []types.Field) format { return newCSV(p.out, columns, terminal) }
	case "json":
		p.newFormat = func(columns []types.Field) format { return &jsonLines{p.out, types.RowOf(columns...)} }
	default:
		return nil, fault.Invalidf("unknown format %q; use table, csv or json", name)
	}
	return p, nil
}

// Begin starts a result. A BLOB column holds plain bytes.
func (p *Printer) Begin(columns []types.Field) { p.current, p.live = p.newFormat(columns), false }

// Live says that the result follows a table, so that no row waits for later ones.
func (p *Printer) Live() { p.live = true }

// IsLive reports whether a result that follows a table is being printed.
func (p *Printer) IsLive() bool { return p.live }

// Write prints rows of the result.
func (p *Printer) Write(b *vector.Batch) error {
	for i := range b.Len {
		p.current.row(b.Row(i))
	}
	if p.live && b.Len > 0 {
		p.current.release()
	}
	return p.out.Flush()
}

// End finishes a result that is complete.
func (p *Printer) End() error {
	p.live = false
	p.current.end()
	return p.out.Flush()
}

// Updated reports a statement that has no result, unless a program is reading.
func (p *Printer) Updated(rows int64) error {
	if p.forPeople && rows > 0 {
		fmt.Fprintf(p.out, "OK, %s\n", count(rows, "row"))
	} else if p.forPeople {
		fmt.Fprintln(p.out, "OK")
	}
	return p.out.Flush()
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// steersTerminal reports whether r moves the cursor or reorders text.
func steersTerminal(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escape spells out what would steer a terminal, and bytes that are not UTF-8.
func Escape(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if steersTerminal(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}
