package console

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/variant"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/web"
)

// maxHashBytes keeps a hash or a key that starts as a picture does from being taken for one.
const maxHashBytes = 64

// cells spells values as JSON. A cell is null, a blob, or else a string, since JavaScript would
// round a number. A nested value is a string of JSON or, if it holds blobs, {"text", "blobs"}.
type cells struct {
	link  linker
	text  []byte   // of the nested value at hand
	blobs [][]byte // in it
	err   error    // of a damaged value
}

func appendComma(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}

func (c *cells) appendRow(dst []byte, b *vector.Batch, row int) []byte {
	dst = append(dst, '[')
	for i, v := range b.Columns {
		dst = c.appendCell(appendComma(dst, i), v, row)
	}
	return append(dst, ']')
}

func (c *cells) appendCell(dst []byte, v *vector.Vector, row int) []byte {
	switch t := v.Type; {
	case v.IsNull(row):
		return append(dst, "null"...)
	case t.Kind == types.Blob:
		return c.appendBlob(dst, v.Bytes(row))
	case t.IsBinary() && len(v.Bytes(row)) > maxHashBytes && web.MediaType(v.Bytes(row)) != "":
		return appendPayload(dst, v.Bytes(row))
	case !t.IsNested():
		return appendScalar(dst, v, row)
	}
	c.blobs = c.blobs[:0]
	if c.text = c.appendNested(c.text[:0], v, row); len(c.blobs) == 0 {
		return appendString(dst, c.text)
	}
	dst = append(appendString(append(dst, `{"text":`...), c.text), `,"blobs":[`...)
	for i, value := range c.blobs {
		dst = c.appendBlob(appendComma(dst, i), value)
	}
	return append(dst, "]}"...)
}

// appendScalar appends a string.
func appendScalar(dst []byte, v *vector.Vector, row int) []byte {
	switch t := v.Type; {
	case t.IsText():
		return appendString(dst, v.Bytes(row))
	case t.IsInteger():
		return append(strconv.AppendInt(append(dst, '"'), v.Int(row), 10), '"')
	case kindOf(t) == "time":
		return append(t.AppendTime(append(dst, '"'), v.Int(row)), '"')
	}
	return appendString(dst, []byte(types.Format(v.Type, v.Value(row))))
}

func (c *cells) appendNested(dst []byte, v *vector.Vector, row int) []byte {
	switch t := v.Type; {
	case v.IsNull(row):
		return append(dst, "null"...)
	case t.IsVariant():
		return c.appendVariant(dst, v, row)
	case t.Kind == types.Blob:
		c.blobs = append(c.blobs, v.Bytes(row))
		return fmt.Appendf(dst, `"BLOB of %d bytes"`, blob.PayloadSize(v.Bytes(row)))
	case t.Kind == types.Row:
		dst = append(dst, '{')
		for i, field := range t.Fields {
			dst = c.appendNested(append(appendString(appendComma(dst, i), []byte(field.Name)), ':'), v.Children[i], row)
		}
		return append(dst, '}')
	case t.Kind == types.Array:
		dst = append(dst, '[')
		for i := range int(v.Offsets[row+1] - v.Offsets[row]) {
			dst = c.appendNested(appendComma(dst, i), v.Children[0], int(v.Offsets[row])+i)
		}
		return append(dst, ']')
	case t.IsNested():
		dst = append(dst, '{')
		for i := range int(v.Offsets[row+1] - v.Offsets[row]) {
			at := int(v.Offsets[row]) + i
			dst = appendString(appendComma(dst, i), []byte(types.Format(t.Fields[0].Type, v.Children[0].Value(at))))
			dst = c.appendNested(append(dst, ':'), v.Children[1], at)
		}
		return append(dst, '}')
	case t.IsNumeric() || t.Kind == types.Boolean:
		value := v.Value(row)
		if f, ok := value.(float64); !ok || !math.IsNaN(f) && !math.IsInf(f, 0) {
			return append(dst, types.Format(t, value)...)
		}
	}
	return appendScalar(dst, v, row)
}

// appendBlob gives a link for a stored value, and reads nothing.
func (c *cells) appendBlob(dst, value []byte) []byte {
	if d, ok := blob.DescriptorOf(value); ok {
		return fmt.Appendf(dst, `{"size":%d,"url":"%s"}`, d.Length, c.link(d))
	}
	return appendPayload(dst, value[1:])
}

func appendPayload(dst, payload []byte) []byte {
	dst = fmt.Appendf(dst, `{"size":%d,"type":"%s","base64":"`, len(payload), web.MediaType(payload))
	return append(base64.StdEncoding.AppendEncode(dst, payload), `"}`...)
}

// appendString quotes text. Bytes that are not UTF-8 show as \xHH.
func appendString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"' || b == '\\':
			dst = append(dst, '\\', b)
		case b < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, b)
		case b < utf8.RuneSelf:
			dst = append(dst, b)
		default:
			if _, size := utf8.DecodeRune(text[i:]); size > 1 {
				dst = append(dst, text[i:i+size]...)
				i += size - 1
			} else {
				dst = fmt.Appendf(dst, `\\x%02X`, b)
			}
		}
	}
	return append(dst, '"')
}

func (c *cells) appendVariant(dst []byte, v *vector.Vector, row int) []byte {
	text, err := variant.AppendJSON(dst, v.Children[0].Bytes(row), v.Children[1].Bytes(row))
	if err != nil {
		c.err = err
		return dst
	}
	return text
}
