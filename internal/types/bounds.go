package types

import (
	"strings"
	"unicode/utf8"
)

// ShortenBounds widens the bounds of some text or bytes until each has at most
// length characters or bytes. It returns two nils if no such upper bound
// exists. Bounds of other types stay as they are.
func ShortenBounds(t *Type, low, high Value, length int) (Value, Value) {
	lowText, isString := low.(string)
	if !isString {
		return low, high
	}
	highText := high.(string)
	if prefix := prefixOf(highText, length, t.IsText()); len(prefix) < len(highText) {
		if highText = successor(prefix, t.IsText()); highText == "" {
			return nil, nil
		}
	}
	// A copy, so that a bound does not keep a long value alive.
	return strings.Clone(prefixOf(lowText, length, t.IsText())), highText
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

// successor returns a string above all that begin with s, or "" if none is.
func successor(s string, isText bool) string {
	for len(s) > 0 {
		last, size := utf8.DecodeLastRuneInString(s)
		if !isText || size == 1 && last == utf8.RuneError {
			if size = 1; s[len(s)-1] < 0xff {
				return s[:len(s)-1] + string([]byte{s[len(s)-1] + 1})
			}
		} else if utf8.ValidRune(last + 1) {
			return s[:len(s)-size] + string(last+1)
		}
		s = s[:len(s)-size]
	}
	return ""
}
