package textfile

import (
	"bytes"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// layout is how one CSV file holds its columns.
type layout struct {
	dialect
	names []string // of its fields
	// keepsEmpty says that a value in quotes is never NULL.
	keepsEmpty bool
	// spaced says that a space after a delimiter belongs to it.
	spaced bool
}

// openCSV moves past what precedes a file's rows.
func (s *Schema) openCSV(k *chunker) (*layout, error) {
	open := s.openDeclared
	if s.inferred {
		open = s.sniff
	}
	l, err := open(k)
	if err != nil {
		return nil, err
	}
	k.cut = l.cut
	if s.Fields == nil || !s.inferred || l.names == nil {
		return l, nil
	}
	names := types.Names(s.Fields)
	for i, name := range l.names {
		at := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
		if at < 0 || len(names) != len(l.names) {
			return nil, fault.Invalidf("its columns %.300q are not those of the first file, %.300q", l.names, names)
		}
		l.names[i] = names[at]
	}
	return l, nil
}

func (s *Schema) openDeclared(k *chunker) (*layout, error) {
	// Whatever the options, pypaimon writes a header in quotes, and all columns, in RFC 4180's dialect.
	quoted := `"` + strings.Join(s.allNames, `","`) + "\"\n"
	start, err := k.peek(len(quoted))
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(start, []byte(quoted)) && s.delimiter == ',' && s.lineEnd == '\n' {
		k.skip(len(quoted))
		return &layout{dialect: dialect{',', '"', 0, '\n'}, names: s.allNames, keepsEmpty: true}, nil
	}
	if err := s.checkHeader(k); err != nil {
		return nil, err
	}
	for size := 4 << 10; s.header != nil && *s.header; size *= 2 {
		if start, err = k.peek(size); err != nil {
			return nil, err
		}
		if end := bytes.IndexByte(start, s.lineEnd); end >= 0 {
			k.skip(end + 1)
			break
		} else if k.ended() {
			k.skip(len(start))
			break
		} else if size >= MaxRecordBytes {
			return nil, fault.New(fault.Limit, "the header is longer than the limit of %d MiB", MaxRecordBytes>>20)
		}
	}
	return &layout{dialect: s.dialect, names: types.Names(s.Fields)}, nil
}

const orPermissive = "or set the table's 'csv.mode' to 'permissive'"

// checkHeader refuses a file whose first line names the table's columns, and shows that they would be misread.
func (s *Schema) checkHeader(k *chunker) error {
	if s.hasMode || len(s.Fields) < 2 {
		return nil
	}
	start, err := k.peek(sniffBytes)
	line, _, _ := bytes.Cut(start, []byte{s.lineEnd})
	columns := types.Names(s.Fields)
	for _, delimiter := range string(s.delimiter) + ",;|\t" {
		names := strings.SplitN(string(line), string(delimiter), len(columns)+1)
		for i, name := range names {
			names[i] = strings.Trim(name, " \r\"")
		}
		switch {
		case len(names) != len(columns) || slices.ContainsFunc(columns, func(column string) bool {
			return !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, column) })
		}):
		case byte(delimiter) != s.delimiter:
			return fault.Invalidf("line 1: its fields are separated by %q, not %q; set the table's 'csv.field-delimiter'", delimiter, s.delimiter)
		case !slices.EqualFunc(names, columns, strings.EqualFold):
			return fault.Invalidf("line 1: its columns %.300q are in another order than the table's, which match by position", names)
		case s.header == nil:
			return fault.Invalidf("line 1 is a header; set the table's 'csv.include-header' to 'true', or to 'false' if it is a row")
		default:
			return nil
		}
	}
	return err
}

// records is a batch of a chunk's records, each with a span for every name of the layout.
type records struct {
	*layout
	strict bool // blank records are skipped, and a record of another width is an error
	totals onTotal
	// refusesExtra makes an error of values beyond a table's columns.
	refusesExtra bool
	spans        []span
	starts       []int
}

// absent is the span of a field that a short record lacks.
var absent = span{from: -1}

// batchSpans bounds a batch, so that it stays in a core's cache with its text.
const batchSpans = 16 << 10

// each splits a chunk, and calls use for each batch.
func (r *records) each(c *chunk, use func() error) (err error) {
	width, mayEscape := len(r.names), r.escape != 0 && r.escape != r.quote && bytes.IndexByte(c.data, r.escape) >= 0
	for at := 0; at < len(c.data); {
		r.spans, r.starts = r.spans[:0], r.starts[:0]
		for at < len(c.data) && len(r.spans) < batchSpans && len(r.starts) < vector.BatchRows {
			start, first := at, len(r.spans)
			if r.spans, at, err = r.split(r.spans, c.data, at, mayEscape); err != nil {
				return c.errorAt(start, err)
			}
			fields := r.spans[first:]
			switch n := filled(fields, c.data); {
			case r.strict && n == 0:
				r.spans = r.spans[:first]
				continue
			case r.strict && r.totals != keepTotal && isTotal(fields, c.data):
				if r.spans = r.spans[:first]; r.totals == refuseTotal {
					return c.errorAt(start, errTotal(c.data[start:at]))
				}
				continue
			case r.refusesExtra && n > width:
				return c.errorAt(start, fault.Invalidf("the record has %d fields, but the table has %d columns; quote a value that holds %q, %s",
					n, width, r.delimiter, orPermissive))
			case r.strict && (len(fields) < width || n > width):
				return c.errorAt(start, fault.Invalidf("the record has %d fields, separated by %q, but the file has %d columns",
					len(fields), r.delimiter, width))
			case n == 0 && len(fields) == 1 && !fields[0].quoted: // a row of NULLs, in Java
				r.spans = r.spans[:first]
			}
			for len(r.spans) < first+width {
				r.spans = append(r.spans, absent)
			}
			r.spans, r.starts = r.spans[:first+width], append(r.starts, start)
		}
		if len(r.starts) > 0 {
			if err := use(); err != nil {
				return err
			}
		}
	}
	return nil
}

// csvParser turns chunks into batches for one goroutine.
type csvParser struct {
	records
	schema  *Schema
	sink    vector.Sink
	fields  []types.Field
	outputs int // the fields that go to the sink; the others only decide which rows are malformed
	places  []int
	parsers []parser
	fillers []filler
	batch   *vector.Batch
	bad     []bool
}

func newCSVParser(s *Schema, l *layout, fields []types.Field, sink vector.Sink) *csvParser {
	r := records{layout: l, strict: s.inferred, totals: s.totals, refusesExtra: !s.inferred && !s.hasMode}
	p := &csvParser{records: r, schema: s, sink: sink, outputs: len(fields), fields: slices.Clone(fields)}
	for _, field := range s.Fields {
		if s.malformed == dropRow && indexOf(fields, field.Name) < 0 {
			p.fields = append(p.fields, field)
		}
	}
	for _, field := range p.fields {
		p.places = append(p.places, slices.Index(l.names, field.Name))
		t := s.Fields[indexOf(s.Fields, field.Name)].Type
		fill := s.spellings[t].fillerOf(t)
		if t.IsText() && s.null == "" && !l.spaced && !l.keepsEmpty {
			fill = fillText
		}
		p.parsers, p.fillers = append(p.parsers, s.parserOf(t)), append(p.fillers, fill)
	}
	p.batch = vector.NewBatch(p.fields)
	return p
}

func (p *csvParser) parse(c *chunk) error {
	return p.each(c, func() error {
		p.batch.Reset()
		p.batch.Len, p.bad = len(p.starts), p.bad[:0]
		for i := range p.fields {
			if err := p.parseColumn(c, i); err != nil {
				return err
			}
		}
		out := &vector.Batch{Len: p.batch.Len, Columns: p.batch.Columns[:p.outputs]}
		if len(p.bad) > 0 {
			out = p.withoutBad(out)
		}
		if out.Len == 0 {
			return nil
		}
		return p.sink(out)
	})
}

func (p *csvParser) parseColumn(c *chunk, i int) error {
	out, parse, width, null := p.batch.Columns[i], p.parsers[i], len(p.names), p.schema.null
	if fill := p.fillers[i]; fill != nil && fill(out, column{data: c.data, spans: p.spans[p.places[i]:], stride: width, rows: len(p.starts), null: null}) {
		return nil
	}
	out.Reset()
	isText := out.Type.Layout() == types.Strings
	for row, at := 0, p.places[i]; at < len(p.spans); row, at = row+1, at+width {
		field := p.spans[at]
		if field.from < 0 {
			out.AppendNulls(1)
			continue
		}
		text := field.in(c.data)
		if !isText {
			text = trim(text)
		} else if p.spaced && !field.quoted && p.places[i] > 0 {
			text = bytes.TrimPrefix(text, []byte{' '})
		}
		isNull := string(text) == null || len(text) == 0 && (p.strict || !isText)
		switch {
		case isNull && (!field.quoted || !p.keepsEmpty || !isText):
		case parse(out, text):
			continue
		case p.schema.malformed == fail:
			return c.errorAt(p.starts[row], p.schema.misfit(p.fields[i].Name, out.Type, text))
		case p.schema.malformed == dropRow:
			if len(p.bad) == 0 {
				clear(vector.Resize(&p.bad, len(p.starts)))
			}
			p.bad[row] = true
		}
		out.AppendNulls(1)
	}
	return nil
}

func (p *csvParser) withoutBad(all *vector.Batch) *vector.Batch {
	var rows []int32
	for row, bad := range p.bad {
		if !bad {
			rows = append(rows, int32(row))
		}
	}
	kept := vector.NewBatch(p.fields[:p.outputs])
	kept.AppendRows(all, rows)
	return kept
}
