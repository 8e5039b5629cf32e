package textfile

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// flatParser reads objects of scalars, with their keys in the schema's order, as CSV is read:
// it finds the values, and then fills a column at a time. It declines anything else, faults too.
type flatParser struct {
	keys    []string // of the schema, as `"key":`
	places  []int    // of the batch's columns among them
	fillers []filler
	batch   *vector.Batch
	text    []byte // a copy of the chunk, in which strings are unescaped
	spans   []span
	escapes fastjson.Parser
}

// newFlatParser returns nil for a schema that it does not serve.
func newFlatParser(s *Schema, fields []types.Field) *flatParser {
	p := &flatParser{batch: vector.NewBatch(fields)}
	for _, field := range s.Fields {
		if !s.inferred || field.Type.IsNested() || strings.ContainsAny(field.Name, "\"\\\n") {
			return nil
		}
		p.keys = append(p.keys, `"`+field.Name+`":`)
	}
	for _, field := range fields {
		place := indexOf(s.Fields, field.Name)
		t := s.Fields[place].Type
		fill := s.spellings[t].fillerOf(t)
		if t.IsText() {
			fill = fillText
		} else if fill == nil {
			return nil
		}
		p.places, p.fillers = append(p.places, place), append(p.fillers, fill)
	}
	return p
}

// parse sends the batches at the start of a chunk that it takes, and returns their length in bytes.
func (p *flatParser) parse(c *chunk, sink vector.Sink) (done int, err error) {
	p.text = slices.Grow(append(p.text[:0], c.data...), slack)
	for at := 0; at < len(p.text) && c.lineEnd == '\n' && err == nil; done = at {
		p.batch.Reset()
		for p.spans = p.spans[:0]; at < len(p.text) && len(p.spans) < batchSpans && p.batch.Len < vector.BatchRows; p.batch.Len++ {
			if at = p.scanObject(at); at < 0 {
				return done, nil
			}
		}
		for i, fill := range p.fillers {
			if !fill(p.batch.Columns[i], column{data: p.text, spans: p.spans[p.places[i]:], stride: len(p.keys), rows: p.batch.Len, keepsEmpty: true}) {
				return done, nil
			}
		}
		err = sink(p.batch)
	}
	return done, err
}

// scanObject adds a span for each key, and returns where the next line starts, or -1.
func (p *flatParser) scanObject(at int) int {
	text, before := p.text, byte('{')
	spans := vector.Grow(&p.spans, len(p.keys))
	for i, key := range p.keys {
		spans[i] = absent
		if text[at] != before {
			continue
		}
		from := at + 1 + types.Bit(text[at+1] == ' ')
		if len(text)-from <= len(key) || string(text[from:from+len(key)]) != key {
			continue
		}
		from += len(key)
		if from += types.Bit(text[from] == ' '); text[from] == '"' {
			spans[i], at = p.scanString(from)
		} else {
			spans[i], at = scanLiteral(text, from)
		}
		if before = ','; at < 0 {
			return -1
		}
	}
	if text[at] != '}' || before == '{' {
		return -1
	}
	if at += 1 + types.Bit(text[at+1] == '\r'); text[at] != '\n' {
		return -1
	}
	return at + 1
}

func (p *flatParser) scanString(open int) (_ span, next int) {
	text, escaped := p.text[:len(p.text)+slack], false
	for at := open + 1; ; {
		word := binary.LittleEndian.Uint64(text[at:])
		found := matches(word, '"'*ones) | matches(word, '\\'*ones) | matches(word, '\n'*ones)
		if at += bits.TrailingZeros64(found) / 8; found == 0 {
			continue
		}
		switch {
		case text[at] == '\\' && text[at+1] != '\n':
			at, escaped = at+2, true
		case text[at] != '"':
			return absent, -1
		case !escaped:
			return span{from: int32(open + 1), to: int32(at)}, at + 1
		default:
			v, err := p.escapes.ParseBytes(text[open : at+1])
			if err != nil || len(v.GetStringBytes()) > at-open {
				return absent, -1
			}
			return span{from: int32(open), to: int32(open + copy(text[open:], v.GetStringBytes()))}, at + 1
		}
	}
}

var inNumbers = func() (set [256]bool) {
	for _, c := range "0123456789+-.eE" {
		set[c] = true
	}
	return set
}()

func scanLiteral(text []byte, from int) (_ span, next int) {
	to := from
	switch rest := text[from:]; {
	case isDigit(rest[0]) || rest[0] == '-' && isDigit(rest[1]):
		for inNumbers[text[to]] {
			to++
		}
	case bytes.HasPrefix(rest, []byte("null")):
		return absent, from + len("null")
	case bytes.HasPrefix(rest, []byte("true")):
		to += len("true")
	case bytes.HasPrefix(rest, []byte("false")):
		to += len("false")
	default:
		return absent, -1
	}
	return span{from: int32(from), to: int32(to)}, to
}
