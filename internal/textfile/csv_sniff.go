package textfile

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// A file's dialect and header are found in so many records, within so many bytes.
const (
	sniffRecords = 200
	sniffBytes   = 64 << 10
)

// sniffed is a record at the start of a file that is not blank.
type sniffed struct {
	values     []string // trimmed
	filled     int
	from, to   int
	afterBlank bool
	// Whether some delimiter has a space after it, and some has neither that nor a quote.
	spaced, tight bool
}

// trial is the start of a file, split in one dialect.
type trial struct {
	dialect
	rows          []sniffed
	usual, agreed int // the commonest number of fields, and the rows that have it
	broken        bool
}

func try(d dialect, start []byte, whole bool) trial {
	t, counts := trial{dialect: d}, map[int]int{}
	data := append(make([]byte, 0, len(start)+1+slack), start...)
	if whole {
		data = append(data, d.lineEnd)
	} else {
		data = data[:d.cut(data)]
	}
	afterBlank := false
	for at := 0; at < len(data) && len(t.rows) < sniffRecords; {
		fields, next, err := d.split(nil, data, at, d.escape != 0 && d.escape != d.quote)
		if t.broken = err != nil; t.broken {
			break
		}
		row := sniffed{filled: filled(fields, data), from: at, to: next, afterBlank: afterBlank}
		if at, afterBlank = next, row.filled == 0; afterBlank {
			continue
		}
		for i, field := range fields[1:row.filled] {
			spaced := d.spacedAfter(fields[i], data)
			row.spaced, row.tight = row.spaced || spaced, row.tight || !spaced && !field.quoted
		}
		for _, field := range fields {
			row.values = append(row.values, string(trim(field.in(data))))
		}
		t.rows = append(t.rows, row)
		if counts[len(fields)]++; counts[len(fields)] > t.agreed || counts[len(fields)] == t.agreed && t.usual < len(fields) {
			t.usual, t.agreed = len(fields), counts[len(fields)]
		}
	}
	return t
}

// spacedAfter reports whether a space follows the delimiter that ends a field.
func (d dialect) spacedAfter(field span, data []byte) bool {
	_, rest, _ := bytes.Cut(data[field.to:], []byte{d.delimiter})
	return bytes.HasPrefix(rest, []byte{' '})
}

// bestTrial picks the delimiter that splits most records alike. Of two as good the comma
// loses, since it also stands in numbers and text.
func (s *Schema) bestTrial(lineEnd byte, start []byte, whole bool) trial {
	d := s.dialect
	if d.lineEnd = lineEnd; d.delimiter != 0 {
		return try(d, start, whole)
	}
	var best trial
	bestScore := -1
	for _, d.delimiter = range []byte(",|;\t") {
		t, score := try(d, start, whole), 0
		if t.usual > 1 {
			score = 1 + t.agreed
		} else if len(t.rows) > 0 && len(t.rows[0].values) > 1 { // a header over damaged records
			score = 1
		}
		if score > bestScore || score == bestScore && score > 0 {
			best, bestScore = t, score
		}
	}
	return best
}

// sniff finds a file's dialect and the names of its columns, and moves to its first row.
func (s *Schema) sniff(k *chunker) (*layout, error) {
	start, err := k.peek(sniffBytes)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(start, '\r') >= 0 && endsLinesWithCR(start, s.quote) {
		k.lineEnd = '\r'
	}
	for n := 0; s.skipLines != nil && n < *s.skipLines && len(start) > 0; {
		line, _, found := bytes.Cut(start, []byte{k.lineEnd})
		if k.skip(len(line) + 1); found {
			n++
		}
		if start, err = k.peek(sniffBytes); err != nil {
			return nil, err
		}
	}
	t := s.bestTrial(k.lineEnd, start, k.ended())
	for size := 2 * sniffBytes; len(t.rows) < 3 && !t.broken && !k.ended() && size <= MaxRecordBytes; size *= 2 {
		if start, err = k.peek(size); err != nil {
			return nil, err
		}
		t = s.bestTrial(k.lineEnd, start, k.ended())
	}
	if len(t.rows) == 0 { // reading it names any fault
		return &layout{dialect: t.dialect}, nil
	}
	if err := (&chunk{start[:min(t.rows[len(t.rows)-1].to, len(start))], k.lines + 1, k.lineEnd, k.unit}).checkText(); err != nil {
		return nil, err
	}
	rows, width := t.rows, t.width()
	for s.skipLines == nil && len(rows) > 1 && t.isTitle(rows[0], width) {
		rows = rows[1:]
	}
	first := rows[0]
	line := k.lines + 1 + bytes.Count(start[:first.from], []byte{k.lineEnd})
	if title := t.rows[0].values[0]; len(rows) < len(t.rows) && !headsTypedColumn(rows) && !first.afterBlank &&
		!strings.HasPrefix(title, "#") && !strings.HasPrefix(title, "sep=") {
		return nil, fault.Invalidf("line %d has %d fields, separated by %q, and the lines above it have fewer; if they are a title, add %s, "+
			"and otherwise name the separator with 'csv.field-delimiter'", line, len(first.values), t.delimiter, hint("csv.skip-lines", strconv.Itoa(line-1)))
	}
	hasHeader, err := s.isHeader(rows)
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	l := &layout{dialect: t.dialect, spaced: first.spaced && !slices.ContainsFunc(rows, func(row sniffed) bool { return row.tight })}
	if hasHeader {
		k.skip(first.to)
		l.names = columnNames(first.values[:min(max(width, first.filled), len(first.values))])
	} else {
		k.skip(first.from)
		l.names = columnNames(make([]string, len(first.values)))
	}
	return l, nil
}

// endsLinesWithCR reports whether every LF lies within quotes.
func endsLinesWithCR(start []byte, quote byte) bool {
	quoted := false
	for _, c := range start {
		if quoted = quoted != (c == quote); c == '\n' && !quoted {
			return false
		}
	}
	return !quoted || bytes.IndexByte(start, '\n') < 0
}

// width leaves out the empty columns that a spreadsheet adds on the right.
func (t trial) width() (width int) {
	for _, row := range t.rows {
		if len(row.values) == t.usual {
			width = max(width, row.filled)
		}
	}
	return width
}

func (t trial) isTitle(row sniffed, width int) bool {
	return row.filled < width && (len(row.values) < width || 2*row.filled <= width) ||
		t.usual > 1 && row.values[0] == "sep="
}

// headsTypedColumn reports whether the first row has text above a column that is mostly numbers, dates or the like.
func headsTypedColumn(rows []sniffed) bool {
	for i, name := range rows[0].values {
		votes := 0
		for _, row := range rows[1:] {
			if i < row.filled && isTyped(row.values[i]) {
				votes++
			} else if i < row.filled && row.values[i] != "" {
				votes--
			}
		}
		if votes > 0 && name != "" && !isTyped(name) {
			return true
		}
	}
	return false
}

func (s *Schema) isHeader(rows []sniffed) (bool, error) {
	if s.header != nil {
		return *s.header, nil
	}
	typed := slices.DeleteFunc(slices.Clone(rows[0].values), func(value string) bool { return !isTyped(value) })
	if len(typed) == 0 || headsTypedColumn(rows) {
		return true, nil
	}
	if len(typed) == rows[0].filled && rows[0].values[0] != "" {
		return false, nil
	}
	return false, fault.Invalidf("it may be a header or a row, since it has both text and values such as %q; add %s, or 'false'",
		typed[0], hint("csv.include-header", "true"))
}

// columnNames names the columns that have no name, and numbers those whose names repeat.
func columnNames(header []string) []string {
	names, taken := make([]string, len(header)), map[string]int{}
	for i, base := range header {
		if base == "" {
			base = "column" + strconv.Itoa(i)
		}
		for names[i] = base; taken[strings.ToLower(names[i])] > 0; taken[strings.ToLower(base)]++ {
			names[i] = base + "_" + strconv.Itoa(taken[strings.ToLower(base)])
		}
		taken[strings.ToLower(names[i])] = 1
	}
	return names
}
