package types

import (
	"math"
	"strings"
	"unicode/utf8"
)

// StoredBounds widens the bounds of some values to those that a file should
// hold. Text and bytes get at most length characters or bytes, and a zero covers
// both zeros, which Java and Parquet order. It returns two nils if no upper bound
// is short enough.
func StoredBounds(t *Type, low, high Value, length int) (Value, Value) {
	switch lowest := low.(type) {
	case float64:
		if lowest == 0 {
			low = math.Copysign(0, -1)
		}
		if high == 0.0 {
			high = 0.0
		}
	case string:
		low = strings.Clone(prefixOf(lowest, length, t.IsText())) // so as not to keep a long value alive
		if prefix := prefixOf(high.(string), length, t.IsText()); len(prefix) < len(high.(string)) {
			if high = Successor(prefix, t.IsText()); high == "" {
				return nil, nil
			}
		}
	}
	return low, high
}

func prefixOf(s string, length int, isText bool) string {
	if !isText {
		return s[:min(length, len(s))]
	}
	for at := range s {
		if length--; length < 0 {
			return s[:at]
		}
	}
	return s
}

// Successor returns a string above all that begin with s, or "" if it finds none.
func Successor(s string, isText bool) string {
	if isText && !utf8.ValidString(s) {
		return ""
	}
	for s != "" {
		last, size := rune(s[len(s)-1]), 1
		if isText {
			last, size = utf8.DecodeLastRuneInString(s)
		}
		s = s[:len(s)-size]
		switch {
		case isText && utf8.ValidRune(last+1):
			return s + string(last+1)
		case !isText && last < 0xff:
			return s + string([]byte{byte(last + 1)})
		}
	}
	return ""
}
