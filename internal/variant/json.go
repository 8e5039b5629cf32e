package variant

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/google/uuid"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// Limits on a value that is spelled. A key is stored once and spelled often, so
// the text can be far longer than the value.
const (
	maxDepth    = 1000
	maxJSONSize = 1 << 30
)

// AppendJSON spells a value as JSON. What JSON lacks becomes a string, as in Java
// Paimon: bytes in base 64, and dates and times as in SQL, in UTC.
func AppendJSON(dst, value, metadata []byte) ([]byte, error) {
	keys, err := parseDictionary(metadata)
	if err != nil {
		return dst, err
	}
	s := speller{out: dst, limit: len(dst) + maxJSONSize, keys: keys, unread: len(value)}
	err = s.value(value, 0)
	return s.out, err
}

type speller struct {
	out    []byte
	limit  int
	keys   container
	unread int // it runs out if values overlap, which would multiply the work
}

func (s *speller) value(data []byte, depth int) error {
	data, err := firstValue(data)
	switch {
	case err != nil:
		return err
	case depth > maxDepth || len(s.out) > s.limit:
		return fault.New(fault.Limit, "a VARIANT may nest %d deep and take %d MiB as JSON", maxDepth, maxJSONSize>>20)
	case data[0]&3 >= object:
		return s.nested(data, depth)
	}
	if s.unread -= len(data); s.unread < 0 {
		return errMalformed
	}
	if data[0]&3 == shortString {
		s.out = AppendJSONString(s.out, data[1:])
		return nil
	}
	s.out, err = appendPrimitive(s.out, data[0]>>2, data[1:])
	return err
}

func (s *speller) nested(data []byte, depth int) error {
	c, err := parseNested(data)
	if s.unread -= c.head; err != nil || s.unread < 0 {
		return errMalformed
	}
	brackets, isObject := "[]", data[0]&3 == object
	if isObject {
		brackets = "{}"
	}
	s.out = append(s.out, brackets[0])
	for i := range c.count {
		if i > 0 {
			s.out = append(s.out, ',')
		}
		if isObject {
			key, err := s.keys.key(c.ids.at(i))
			if err != nil {
				return err
			}
			s.out = append(AppendJSONString(s.out, key), ':')
		}
		if err := s.value(c.item(i), depth+1); err != nil {
			return err
		}
	}
	s.out = append(s.out, brackets[1])
	return nil
}

func appendPrimitive(dst []byte, kind byte, payload []byte) ([]byte, error) {
	switch kind {
	case typeNull:
		return append(dst, "null"...), nil
	case typeTrue, typeFalse:
		return strconv.AppendBool(dst, kind == typeTrue), nil
	case typeInt8, typeInt16, typeInt32, typeInt64:
		return strconv.AppendInt(dst, signed(payload), 10), nil
	case typeFloat:
		return appendFloat(dst, types.FloatType, float64(math.Float32frombits(uint32(unsigned(payload))))), nil
	case typeDouble:
		return appendFloat(dst, types.DoubleType, math.Float64frombits(unsigned(payload))), nil
	case typeDecimal4, typeDecimal8:
		return appendDecimal(dst, types.Widen(signed(payload[1:])), int(payload[0]))
	case typeDecimal16:
		return appendDecimal(dst, decimal128.New(signed(payload[9:]), unsigned(payload[1:9])), int(payload[0]))
	case typeString:
		return AppendJSONString(dst, payload[4:]), nil
	}
	return append(appendAsText(append(dst, '"'), kind, payload), '"'), nil
}

func appendAsText(dst []byte, kind byte, payload []byte) []byte {
	const clock = "15:04:05.999999999"
	switch kind {
	case typeBinary:
		return base64.StdEncoding.AppendEncode(dst, payload[4:])
	case typeUUID:
		return append(dst, uuid.UUID(payload).String()...)
	case typeDate:
		return types.DateType.AppendTime(dst, signed(payload))
	case typeTime:
		return time.UnixMicro(signed(payload)).UTC().AppendFormat(dst, clock)
	}
	at := time.UnixMicro(signed(payload))
	if kind == typeInstantNanos || kind == typeTimestampNanos {
		at = time.Unix(0, signed(payload))
	}
	if dst = at.UTC().AppendFormat(dst, time.DateOnly+" "+clock); kind == typeInstant || kind == typeInstantNanos {
		dst = append(dst, "+00:00"...)
	}
	return dst
}

func appendFloat(dst []byte, t *types.Type, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	}
	return t.AppendFloat(dst, f)
}

// appendDecimal leaves out trailing zeros, which shredding may have added.
func appendDecimal(dst []byte, unscaled types.Int128, scale int) ([]byte, error) {
	if scale > types.MaxDecimalPrecision {
		return dst, errMalformed
	}
	if dst = (&types.Type{Scale: scale}).AppendDecimal(dst, unscaled); scale > 0 {
		dst = bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
	}
	return dst, nil
}

var shortEscapes = map[rune]byte{'"': '"', '\\': '\\', '\b': 'b', '\t': 't', '\n': 'n', '\f': 'f', '\r': 'r'}

// AppendJSONString quotes text, and replaces bytes that are not UTF-8.
func AppendJSONString(dst, text []byte) []byte {
	plain := 0
	for plain < len(text) && text[plain]-' ' < utf8.RuneSelf-' ' && text[plain] != '"' && text[plain] != '\\' {
		plain++
	}
	dst = append(append(dst, '"'), text[:plain]...)
	for _, r := range string(text[plain:]) {
		if r >= ' ' && r != '"' && r != '\\' {
			dst = utf8.AppendRune(dst, r)
		} else if escape, ok := shortEscapes[r]; ok {
			dst = append(dst, '\\', escape)
		} else {
			dst = fmt.Appendf(dst, `\u%04X`, r)
		}
	}
	return append(dst, '"')
}
