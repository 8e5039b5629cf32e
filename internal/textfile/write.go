package textfile

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Writer writes a file of a declared schema. It refuses a value that would not come back as it is.
type Writer struct {
	schema  *Schema
	out     io.Writer
	started bool
	value   []byte
}

// NewWriter returns a writer, which holds nothing back and needs no closing.
func (s *Schema) NewWriter(out io.Writer) *Writer { return &Writer{schema: s, out: out} }

// Write adds rows of the schema's fields.
func (w *Writer) Write(b *vector.Batch) (err error) {
	s := w.schema
	var text []byte
	if !w.started && s.header != nil && *s.header {
		for _, field := range s.Fields {
			if text, err = s.appendField(text, []byte(field.Name)); err != nil {
				return err
			}
			text = append(text, s.delimiter)
		}
		text[len(text)-1] = s.lineEnd
	}
	w.started = true
	for row := range b.Len {
		start := len(text)
		if s.format == CSV {
			text, err = w.appendRecord(text, b, row)
		} else {
			text, err = w.appendObject(text, s.Fields, b.Columns, row)
		}
		switch {
		case err != nil:
			return err
		case len(text)-start >= MaxRecordBytes:
			return fault.New(fault.Limit, "a record is longer than the limit of %d MiB", MaxRecordBytes>>20)
		case bytes.IndexByte(text[start:], s.lineEnd) >= 0:
			return fault.Invalidf("a value holds the line delimiter %q, at which Java would end the record", s.lineEnd)
		}
		text = append(text, s.lineEnd)
	}
	_, err = w.out.Write(text)
	return err
}

// spell lends a scalar's text, as Java parses it.
func (w *Writer) spell(v *vector.Vector, row int) ([]byte, error) {
	text := w.value[:0]
	switch t := v.Type; {
	case t.IsText():
		return v.Bytes(row), nil
	case t.IsBinary():
		text = base64.StdEncoding.AppendEncode(text, v.Bytes(row))
	case t.IsInteger():
		text = strconv.AppendInt(text, v.Int(row), 10)
	case t.IsFloating():
		f := v.Value(row).(float64)
		if text = strconv.AppendFloat(text, f, 'g', -1, 8*t.Layout().Width()); math.IsInf(f, 0) {
			text = append(text, "inity"...)
		} else if f == 0 { // a bare -0 is an integer in JSON, which has no sign
			text = append(text, ".0"...)
		}
	case t.Kind == types.Date || t.IsTimestamp():
		at, layout := time.Unix(v.Int(row)*secondsPerDay, 0).UTC(), time.DateOnly
		if t.IsTimestamp() {
			at, layout = t.ToTime(v.Int(row)), time.DateTime+".999999999"
		}
		if at.Year() < 1 || at.Year() > 9999 {
			return nil, fault.Invalidf("a text file holds only the years 1 to 9999, not %d", at.Year())
		}
		text = at.AppendFormat(text, layout)
	default:
		text = append(text, types.Format(t, v.Value(row))...)
	}
	w.value = text
	return text, nil
}

func (w *Writer) appendRecord(text []byte, b *vector.Batch, row int) ([]byte, error) {
	s := w.schema
	for c, v := range b.Columns {
		if c > 0 {
			text = append(text, s.delimiter)
		}
		if v.IsNull(row) {
			text = append(text, s.null...)
			continue
		}
		value, err := w.spell(v, row)
		if err == nil && string(value) == s.null {
			err = fault.Invalidf("%q would be read as NULL; give the table another 'csv.null-literal'", value)
		} else if err == nil {
			text, err = s.appendField(text, value)
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", s.Fields[c].Name, err)
		}
	}
	return text, nil
}

func (d dialect) appendField(text, value []byte) ([]byte, error) {
	if bytes.ContainsAny(value, "\r\n\x00") {
		return nil, fault.Invalidf("%.100q has a line break or a NUL, which a CSV table cannot hold for every reader", value)
	}
	isBlank := len(value) > 0 && len(trim(value)) == 0
	if !isBlank && !bytes.ContainsAny(value, string([]byte{d.delimiter, d.quote, d.escape})+"\ufeff") {
		return append(text, value...), nil
	}
	if d.quote == 0 {
		return nil, fault.Invalidf("%.100q needs quotes, and the table has no quote character", value)
	}
	text = append(text, d.quote)
	for _, c := range value {
		if d.escape != 0 && (c == d.quote || c == d.escape) {
			text = append(text, d.escape)
		} else if c == d.quote {
			text = append(text, c)
		}
		text = append(text, c)
	}
	return append(text, d.quote), nil
}

func appendString(text []byte, value string) []byte {
	quoted, _ := json.Marshal(value) // a string cannot fail
	return append(text, quoted...)
}

func (w *Writer) appendObject(text []byte, fields []types.Field, columns []*vector.Vector, row int) (_ []byte, err error) {
	text = append(text, '{')
	for i, field := range fields {
		if i > 0 {
			text = append(text, ',')
		}
		if text, err = w.appendJSON(append(appendString(text, field.Name), ':'), columns[i], row); err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	return append(text, '}'), nil
}

func (w *Writer) appendJSON(text []byte, v *vector.Vector, row int) ([]byte, error) {
	switch t := v.Type; {
	case v.IsNull(row):
		return append(text, "null"...), nil
	case t.Kind == types.Row:
		return w.appendObject(text, t.Fields, v.Children, row)
	case t.IsNested():
		return w.appendList(text, v, row)
	}
	value, err := w.spell(v, row)
	if t := v.Type; t.Kind == types.Boolean || t.IsInteger() || t.IsFloating() && isDigit(value[len(value)-1]) {
		return append(text, value...), nil
	}
	return appendString(text, view(value)), err
}

// appendList writes an ARRAY, or a MAP as an object.
func (w *Writer) appendList(text []byte, v *vector.Vector, row int) (_ []byte, err error) {
	isMap, brackets := v.Type.Kind == types.Map, "[]"
	if isMap {
		brackets = "{}"
	}
	text = append(text, brackets[0])
	for at := int(v.Offsets[row]); at < int(v.Offsets[row+1]) && err == nil; at++ {
		if at > int(v.Offsets[row]) {
			text = append(text, ',')
		}
		if isMap {
			key, err := w.spell(v.Children[0], at)
			if err != nil {
				return nil, err
			}
			text = append(appendString(text, view(key)), ':')
		}
		text, err = w.appendJSON(text, v.Children[len(v.Children)-1], at)
	}
	return append(text, brackets[1]), err
}
