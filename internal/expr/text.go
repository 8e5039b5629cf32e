package expr

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// pastAnyText exceeds the length of every string, and is safe to add to one.
const pastAnyText = 1 << 50

var textFunctions = total([]function{
	{name: "like", doc: "text LIKE pattern [ESCAPE character]", bind: bindLike(false)},
	{name: "ilike", doc: "text ILIKE pattern [ESCAPE character]: ignores case", bind: bindLike(true)},
	{name: "||", doc: "a || b: joins bytes, arrays, or any values as text", bind: taking(2, 2, bindJoin)},
	{
		name: "concat", doc: "concat(value, ...): joins arrays, or values as text, and skips NULLs",
		bind: taking(1, many, bindConcat),
	},
	{
		name: "lower", aliases: []string{"lcase"}, doc: "lower(text): in lower case",
		bind: signature(types.StringType, text1(appendLower), types.StringType),
	},
	{
		name: "upper", aliases: []string{"ucase"}, doc: "upper(text): in upper case",
		bind: signature(types.StringType, text1(appendUpper), types.StringType),
	},
	{
		name: "length", aliases: []string{"len", "char_length", "character_length"}, blobs: true,
		doc: "length(value): the characters of text, the bytes of BYTES or a BLOB, or the elements of an array or map",
		bind: firstOf(
			signature(types.BigIntType, map1(characters), types.StringType),
			bindByteLength, taking(1, 1, bindCardinality),
		),
	},
	{
		name: "octet_length", doc: "octet_length(value): the bytes of text, BYTES or a BLOB", blobs: true,
		bind: bindByteLength,
	},
	{
		name: "substring", aliases: []string{"substr"}, blobs: true,
		doc: "substring(text, bytes or BLOB, start[, length]): counts from 1, or from the end if start is negative",
		bind: withDefault(3, bigInt(pastAnyText), firstOf(
			signature(types.StringType, text3(appendSubstring), types.StringType, types.BigIntType, types.BigIntType),
			signature(types.BytesType, text3(appendSubbytes), types.BytesType, types.BigIntType, types.BigIntType),
			signature(types.BlobType, blobPart, types.BlobType, types.BigIntType, types.BigIntType),
		)),
	},
	{name: "trim", doc: "trim(text[, characters]): without them, or spaces, at both ends", bind: trimming(strings.Trim)},
	{
		name: "ltrim", doc: "ltrim(text[, characters]): without them, or spaces, at the start",
		bind: trimming(strings.TrimLeft),
	},
	{
		name: "rtrim", doc: "rtrim(text[, characters]): without them, or spaces, at the end",
		bind: trimming(strings.TrimRight),
	},
})

var byteLength = map1(func(s string) int64 { return int64(len(s)) })

var bindByteLength = firstOf(
	signature(types.BigIntType, byteLength, types.StringType),
	signature(types.BigIntType, byteLength, types.BytesType),
	signature(types.BigIntType, blobLength, types.BlobType),
)

func trimming(trim func(s, characters string) string) binder {
	newKernel := text2(func(dst []byte, s, characters string) []byte { return append(dst, trim(s, characters)...) })
	return withDefault(2, Text(" "), signature(types.StringType, newKernel, types.StringType, types.StringType))
}

func appendLower(dst []byte, s string) []byte { return appendInCase(dst, s, 'A', unicode.ToLower) }

func appendUpper(dst []byte, s string) []byte {
	return appendInCase(dst, s, 'a', func(r rune) rune {
		if r == 'ß' { // Unicode's simple mapping leaves it, but DuckDB does not
			return 'ẞ'
		}
		return unicode.ToUpper(r)
	})
}

// appendInCase flips the case of the 26 letters from first, and gives the
// characters outside ASCII to change.
func appendInCase(dst []byte, s string, first byte, change func(rune) rune) []byte {
	for s != "" {
		plain := asciiPrefix(s)
		dst = append(dst, s[:plain]...)
		flipLetters(dst[len(dst)-plain:], first)
		if s = s[plain:]; s != "" {
			r, size := utf8.DecodeRuneInString(s)
			dst, s = utf8.AppendRune(dst, change(r)), s[size:]
		}
	}
	return dst
}

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// flipLetters changes the case of the 26 letters from first in ASCII text, eight bytes at a time.
func flipLetters(text []byte, first byte) {
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		fromFirst, pastLast := word+uint64(0x80-first)*eachByte, word+uint64(0x80-26-first)*eachByte
		binary.LittleEndian.PutUint64(text, word^(fromFirst&^pastLast&highBits)>>2)
	}
	for i, c := range text {
		text[i] = c ^ byte(types.Bit(c-first < 26))<<5
	}
}

// asciiPrefix counts the bytes before the first that is not ASCII.
func asciiPrefix(s string) (n int) {
	text := asBytes(s)
	if len(text) < 8 {
		for n < len(text) && text[n] < utf8.RuneSelf {
			n++
		}
		return n
	}
	for n < len(text)-8 && binary.LittleEndian.Uint64(text[n:])&highBits == 0 {
		n += 8
	}
	n = min(n, len(text)-8)
	return n + bits.TrailingZeros64(binary.LittleEndian.Uint64(text[n:])&highBits)/8
}

// appendSubstring takes the characters before start if length is negative.
func appendSubstring(dst []byte, s string, start, length int64) []byte {
	var size int64
	if start < 0 {
		size = characters(s)
	}
	from, to := span(start, length, size)
	s = s[offsetOf(s, from):]
	return append(dst, s[:offsetOf(s, to-from)]...)
}

func appendSubbytes(dst []byte, s string, start, length int64) []byte {
	size := int64(len(s))
	from, to := span(start, length, size)
	return append(dst, s[min(from, size):min(to, size)]...)
}

// span returns the positions that substring's arguments mean, which may lie past the end. The
// size counts only if start is negative.
func span(start, length, size int64) (from, to int64) {
	start, length = min(max(start, -pastAnyText/2), pastAnyText), min(max(length, -pastAnyText), pastAnyText)
	if start < 0 {
		start += size
	} else {
		start--
	}
	return max(0, min(start, start+length)), max(0, start, start+length)
}

// offsetOf returns the bytes that the first n characters of s take.
func offsetOf(s string, n int64) int {
	if n < int64(len(s)) {
		if n >= 0 && asciiPrefix(s[:n]) == int(n) {
			return int(n)
		}
		for offset := range s {
			if n--; n < 0 {
				return offset
			}
		}
	}
	return len(s)
}

func bindJoin(c *Call) (Expr, error) {
	a, b := c.Args[0], c.Args[1]
	t := types.StringType
	switch {
	case isArray(a) || isArray(b):
		return concatenating(false)(c)
	case a.Type().IsBinary() && (b.Type().IsBinary() || isUntyped(b)), isUntyped(a) && b.Type().IsBinary():
		t = types.BytesType
	}
	if err := coerceAll(c.Args, t); err != nil {
		return nil, err
	}
	return c.returning(t, text2(func(dst []byte, a, b string) []byte { return append(append(dst, a...), b...) }))
}

func bindConcat(c *Call) (Expr, error) {
	if slices.ContainsFunc(c.Args, isArray) {
		return NewCall("array_concat", c.Args...)
	}
	if err := coerceAll(c.Args, types.StringType); err != nil {
		return nil, err
	}
	return c.returningForNulls(types.StringType, stateless(func(out *vector.Vector, args []*vector.Vector, n int) error {
		return appendTexts(out, n, func(dst []byte, i int) []byte {
			for _, arg := range args {
				if !arg.IsNull(i) && len(dst) <= maxResultBytes {
					dst = append(dst, arg.Bytes(i)...)
				}
			}
			return dst
		})
	}))
}
