package expr

import (
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/variant"
)

// jsonPath leads into JSON or a VARIANT.
type jsonPath []pathStep

// pathStep names a member of an object, an element of an array, or in a JSON Pointer either.
type pathStep struct {
	key            string
	index          int // from 0, or back from -1
	isKey, isIndex bool
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// parseJSONPath reads $.a."b c"[0][#-1], the JSON Pointer /a/0, or else one key.
func parseJSONPath(text string) (path jsonPath, err error) {
	if rest, ok := strings.CutPrefix(text, "/"); ok {
		for key := range strings.SplitSeq(rest, "/") {
			index, err := strconv.ParseUint(key, 10, 31)
			path = append(path, pathStep{pointerEscapes.Replace(key), int(index), true, err == nil})
		}
		return path, nil
	}
	rest, ok := strings.CutPrefix(text, "$")
	if !ok && text != "" {
		return jsonPath{{key: text, isKey: true}}, nil
	}
	for rest != "" {
		if strings.HasPrefix(rest, ".*") || strings.HasPrefix(rest, "[*") {
			return nil, fault.Unsupportedf("a wildcard in a JSON path")
		}
		var step pathStep
		if step, rest, ok = cutPathStep(rest); !ok {
			return nil, fault.Invalidf("%.100q is not a JSON path such as $.name[0]", text)
		}
		path = append(path, step)
	}
	return path, nil
}

func cutPathStep(text string) (step pathStep, rest string, ok bool) {
	for _, quotes := range [...][2]string{{`."`, `"`}, {`["`, `"]`}, {`['`, `']`}} {
		if rest, ok = strings.CutPrefix(text, quotes[0]); ok {
			step.isKey = true
			step.key, rest, ok = strings.Cut(rest, quotes[1])
			return step, rest, ok
		}
	}
	if rest, ok = strings.CutPrefix(text, "."); ok {
		end := strings.IndexAny(rest, ".[")
		if end < 0 {
			end = len(rest)
		}
		return pathStep{key: rest[:end], isKey: true}, rest[end:], end > 0
	}
	digits, rest, closed := strings.Cut(text[1:], "]")
	if strings.HasPrefix(digits, "#-") {
		digits = digits[1:]
	}
	index, err := strconv.Atoi(digits)
	return pathStep{index: index, isIndex: true}, rest, text[0] == '[' && closed && err == nil
}

// inVariant returns the value that the path leads to, or nil.
func (p jsonPath) inVariant(value, metadata []byte) (_ []byte, err error) {
	if len(value) == 0 {
		return nil, fault.Corruptf("a VARIANT value is empty")
	}
	for i := 0; i < len(p) && value != nil; i++ {
		var next []byte
		if p[i].isKey {
			next, err = variant.Field(value, metadata, p[i].key)
		}
		if p[i].isIndex && next == nil && err == nil {
			next, err = variant.Element(value, p[i].index)
		}
		value = next
	}
	return value, err
}

// jsonText is one valid JSON value without space around it, or "" for none.
type jsonText string

// isJSON leaves two kinds of text to the slower library. The other has no limit on depth, in
// which its errors take quadratic time, and misses a control character before an escape.
func isJSON(text string) bool {
	const shallow = 256
	if len(text) > shallow && strings.Count(text, "[")+strings.Count(text, "{") > shallow ||
		strings.Contains(text, `\`) && slices.ContainsFunc(asBytes(text), func(c byte) bool { return c < ' ' }) {
		return json.Valid(asBytes(text))
	}
	return fastjson.Validate(text) == nil
}

func parseJSON(text string) (jsonText, error) {
	if !isJSON(text) {
		return "", fault.Invalidf("%.100q is not JSON", text)
	}
	return jsonText(strings.TrimSpace(text)), nil
}

func (j jsonText) follow(path jsonPath) jsonText {
	for i := 0; i < len(path) && j != ""; i++ {
		j = j.step(path[i])
	}
	return j
}

func (j jsonText) step(s pathStep) jsonText {
	isObject := j[0] == '{'
	if !isObject && s.index < 0 {
		s.index += j.length()
	}
	for key, value := range j.members() {
		if isObject && s.isKey && key.text() == s.key || !isObject && s.isIndex && s.index == 0 {
			return value
		}
		s.index--
	}
	return ""
}

// length is that of an array, or else 0.
func (j jsonText) length() (n int) {
	if j[0] == '[' {
		for range j.members() {
			n++
		}
	}
	return n
}

// members yields the keys and values of an object, or the elements of an array.
func (j jsonText) members() iter.Seq2[jsonText, jsonText] {
	return func(yield func(key, value jsonText) bool) {
		if j[0] != '{' && j[0] != '[' {
			return
		}
		var key, value jsonText
		for rest := j[1:].skipSeparators(); len(rest) > 1; {
			if j[0] == '{' {
				key, rest = rest.cutValue()
			}
			if value, rest = rest.cutValue(); !yield(key, value) {
				return
			}
		}
	}
}

// The kinds of byte outside strings. The rest make numbers and words.
const (
	jsonSeparator = 1 + iota
	jsonQuote
	jsonOpening
	jsonClosing
)

var jsonKinds = [256]uint8{
	' ': jsonSeparator, '\t': jsonSeparator, '\r': jsonSeparator, '\n': jsonSeparator, ',': jsonSeparator, ':': jsonSeparator,
	'"': jsonQuote, '{': jsonOpening, '[': jsonOpening, '}': jsonClosing, ']': jsonClosing,
}

func (j jsonText) skipSeparators() jsonText {
	for j != "" && jsonKinds[j[0]] == jsonSeparator {
		j = j[1:]
	}
	return j
}

// cutValue returns the value with which j starts, and what follows the separators after it.
func (j jsonText) cutValue() (value, rest jsonText) {
	end := j.tokenLength()
	for depth := types.Bit(jsonKinds[j[0]] == jsonOpening); depth > 0; end++ {
		switch jsonKinds[j[end]] {
		case jsonQuote:
			end += j[end:].stringLength() - 1
		case jsonOpening:
			depth++
		case jsonClosing:
			depth--
		}
	}
	return j[:end], j[end:].skipSeparators()
}

// tokenLength measures the string, number, word or single other byte with which j starts.
func (j jsonText) tokenLength() (n int) {
	if j[0] == '"' {
		return j.stringLength()
	}
	for n < len(j) && jsonKinds[j[n]] == 0 {
		n++
	}
	return max(n, 1)
}

func (j jsonText) stringLength() (n int) {
	for n = 1; j[n] != '"'; n++ {
		if j[n] == '\\' {
			n++
		}
	}
	return n + 1
}

// text returns what a string stands for.
func (j jsonText) text() string {
	if strings.IndexByte(string(j), '\\') < 0 {
		return string(j[1 : len(j)-1])
	}
	var text string
	_ = json.Unmarshal([]byte(j), &text) // j is valid
	return text
}

// append spells j without spaces, and its strings and fractions in one way.
func (j jsonText) append(dst []byte) []byte {
	for j != "" {
		token := j[:j.tokenLength()]
		switch j = j[len(token):]; {
		case len(token) == 1 && token[0] > ' ':
			dst = append(dst, token[0])
		case token[0] <= ' ':
		case token[0] == '"':
			dst = variant.AppendJSONString(dst, asBytes(token.text()))
		case token.isFraction():
			if f, err := strconv.ParseFloat(string(token), 64); err == nil {
				dst = appendJSONFloat(dst, f, 64)
				break
			}
			fallthrough
		default:
			dst = append(dst, token...)
		}
	}
	return dst
}

func (j jsonText) isFraction() bool {
	return (j[0] == '-' || j[0]-'0' < 10) && slices.ContainsFunc(asBytes(string(j)), func(c byte) bool { return c == '.' || c|0x20 == 'e' })
}
