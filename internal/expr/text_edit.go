package expr

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var textEditFunctions = []function{
	{
		name: "left", doc: "left(text, n): the first n characters, or all but the last -n", total: true,
		bind: textAndCount(text2(func(dst []byte, s string, n int64) []byte {
			if n < 0 {
				n += characters(s)
			}
			return append(dst, s[:offsetOf(s, max(n, 0))]...)
		})),
	},
	{
		name: "right", doc: "right(text, n): the last n characters, or all but the first -n", total: true,
		bind: textAndCount(text2(func(dst []byte, s string, n int64) []byte {
			if n >= 0 {
				n = min(n-characters(s), 0)
			}
			return append(dst, s[offsetOf(s, -max(n, -pastAnyText)):]...)
		})),
	},
	{name: "lpad", doc: "lpad(text, length[, padding]): cut, or filled at the start, to that length", bind: padding(true)},
	{name: "rpad", doc: "rpad(text, length[, padding]): cut, or filled at the end, to that length", bind: padding(false)},
	{
		name: "repeat", doc: "repeat(text, n): n times the text",
		bind: textAndCount(byRow(func(out *vector.Vector, r row) error {
			defer endText(out)
			return appendCopies(out, r.text(0), r.int(1))
		})),
	},
	{
		name: "replace", doc: "replace(text, old[, new]): with each old replaced, or removed", total: true,
		bind: withDefault(3, Text(""), ofTexts(3, types.StringType, byRow(replaceAll))),
	},
	{
		name: "translate", doc: "translate(text, from, to): with each character of from replaced by that of to, or removed",
		total: true, bind: bindTranslate,
	},
	{
		name: "reverse", doc: "reverse(text): its graphemes, last first", total: true,
		bind: ofTexts(1, types.StringType, text1(appendReversed)),
	},
	{
		name: "initcap", doc: "initcap(text): in lower case but for the first letter after each space", total: true,
		bind: ofTexts(1, types.StringType, text1(appendCapitalised)),
	},
	{
		name: "concat_ws", doc: "concat_ws(separator, value, ...): joins values as text, and skips NULLs", total: true,
		bind: taking(2, many, bindConcatSeparated),
	},
	{
		name: "string_split", aliases: []string{"split", "str_split", "string_to_array"}, total: true,
		doc:  "string_split(text, separator): an array of the parts; the separator is plain text",
		bind: ofTexts(2, textsType, byRow(split)),
	},
	{
		name: "split_part",
		doc:  "split_part(text, separator, n): the n-th part, from 1 or back from -1, or ''", total: true,
		bind: signature(types.StringType, text3(appendPart), types.StringType, types.StringType, types.BigIntType),
	},
	{
		name: "strpos", aliases: []string{"instr"}, total: true,
		doc:  "strpos(text, part) or POSITION(part IN text): where the part first is, from 1, or 0",
		bind: ofTexts(2, types.BigIntType, map2(func(s, part string) int64 { return locate(part, s, 1) })),
	},
	{
		name: "locate", aliases: []string{"position"}, total: true,
		doc: "locate(part, text[, start]): where the part first is, from start on, or 0",
		bind: withDefault(3, bigInt(1), signature(types.BigIntType, byRow(func(out *vector.Vector, r row) error {
			putFixed(out, locate(r.text(0), r.text(1), r.int(2)))
			return nil
		}), types.StringType, types.StringType, types.BigIntType)),
	},
	{
		name: "starts_with", aliases: []string{"prefix", "startswith"}, doc: "starts_with(text, start)", total: true,
		bind: ofTexts(2, types.BooleanType, map2(strings.HasPrefix)),
	},
	{
		name: "ends_with", aliases: []string{"suffix", "endswith"}, doc: "ends_with(text, end)", total: true,
		bind: ofTexts(2, types.BooleanType, map2(strings.HasSuffix)),
	},
	{
		name: "contains", doc: "contains(text, part), contains(array, element) or contains(map, key)", total: true,
		bind: firstOf(ofTexts(2, types.BooleanType, map2(strings.Contains)), bindArrayContains, bindMapContains),
	},
}

var textsType = types.ArrayOf(types.StringType)

// ofTexts binds a function of n texts.
func ofTexts(n int, result *types.Type, newKernel kernelMaker) binder {
	return signature(result, newKernel, slices.Repeat([]*types.Type{types.StringType}, n)...)
}

func textAndCount(newKernel kernelMaker) binder {
	return signature(types.StringType, newKernel, types.StringType, types.BigIntType)
}

func characters(s string) int64 {
	plain := asciiPrefix(s)
	return int64(plain + utf8.RuneCountInString(s[plain:]))
}

// appendCopies adds to the text that out is being given.
func appendCopies(out *vector.Vector, s string, n int64) error {
	size := int64(len(s)) * min(max(n, 0), maxResultBytes+1)
	if err := checkRoom(out, size); err != nil {
		return err
	}
	copies := vector.Grow(&out.Data, int(size))
	for done := copy(copies, s); done < len(copies); done *= 2 {
		copy(copies[done:], copies[:done])
	}
	return nil
}

func padding(atStart bool) binder {
	pad := byRow(func(out *vector.Vector, r row) (err error) {
		s, length, fill := r.text(0), max(r.int(1), 0), r.text(2)
		s = s[:offsetOf(s, length)]
		if !atStart {
			out.Data, s = append(out.Data, s...), ""
		}
		if missing := length - characters(r.text(0)); missing > 0 && fill == "" {
			err = fault.Invalidf("lpad and rpad need padding that is not empty")
		} else if missing > 0 {
			err = appendCopies(out, fill, missing/characters(fill))
			out.Data = append(out.Data, fill[:offsetOf(fill, missing%characters(fill))]...)
		}
		putText(out, s)
		return err
	})
	return withDefault(3, Text(" "), signature(types.StringType, pad, types.StringType, types.BigIntType, types.StringType))
}

func replaceAll(out *vector.Vector, r row) error {
	s, old, replacement := r.text(0), r.text(1), r.text(2)
	for at := strings.Index(s, old); at >= 0 && old != ""; at = strings.Index(s, old) {
		if out.Data = append(append(out.Data, s[:at]...), replacement...); len(out.Data) > maxResultBytes {
			return errTooLarge
		}
		s = s[at+len(old):]
	}
	putText(out, s)
	return nil
}

func bindTranslate(c *Call) (Expr, error) {
	return ofTexts(3, types.StringType, perKernel(func() kernelMaker {
		from, to := parser[*runePositions]{parse: firstPositions}, parser[[]rune]{parse: runesOf}
		return text3(func(dst []byte, s, fromText, toText string) []byte {
			positions, _ := from.of(fromText) // neither parser fails
			replacements, _ := to.of(toText)
			for _, r := range s {
				if i := positions.of(r); i < 0 {
					dst = utf8.AppendRune(dst, r)
				} else if i < len(replacements) {
					dst = utf8.AppendRune(dst, replacements[i])
				}
			}
			return dst
		})
	}))(c)
}

func runesOf(s string) ([]rune, error) { return []rune(s), nil }

// runePositions has the position, from 1, at which each character of a text first is.
type runePositions struct {
	ascii  [utf8.RuneSelf]int32
	others map[rune]int32
}

// of returns a position from 0, or -1.
func (p *runePositions) of(r rune) int {
	if r < utf8.RuneSelf {
		return int(p.ascii[r]) - 1
	}
	return int(p.others[r]) - 1
}

func firstPositions(s string) (*runePositions, error) {
	p := &runePositions{others: map[rune]int32{}}
	for i, r := range slices.Backward([]rune(s)) {
		if r < utf8.RuneSelf {
			p.ascii[r] = int32(i + 1)
		} else {
			p.others[r] = int32(i + 1)
		}
	}
	return p, nil
}

func appendReversed(dst []byte, s string) []byte {
	reversed := vector.Grow(&dst, len(s))
	if characters(s) == int64(len(s)) {
		copy(reversed, s)
		slices.Reverse(reversed)
		return dst
	}
	for s != "" {
		var grapheme string
		if len(s) > 1 && s[0]|s[1] < utf8.RuneSelf && s[0] != '\r' { // nothing else in ASCII joins
			grapheme, s = s[:1], s[1:]
		} else {
			grapheme, s, _, _ = uniseg.FirstGraphemeClusterInString(s, -1)
		}
		copy(reversed[len(s):], grapheme)
	}
	return dst
}

func appendCapitalised(dst []byte, s string) []byte {
	if asciiPrefix(s) == len(s) {
		dst = appendLower(dst, s)
		text, previous := dst[len(dst)-len(s):], byte(' ')
		for i, c := range text {
			text[i], previous = c^byte(types.Bit(previous == ' ')&types.Bit(c-'a' < 26))<<5, c
		}
		return dst
	}
	change := unicode.ToTitle
	for _, r := range s {
		dst, change = utf8.AppendRune(dst, change(r)), unicode.ToLower
		if r == ' ' {
			change = unicode.ToTitle
		}
	}
	return dst
}

func bindConcatSeparated(c *Call) (Expr, error) {
	if slices.ContainsFunc(c.Args, isArray) {
		return nil, errMismatch
	}
	if err := coerceAll(c.Args, types.StringType); err != nil {
		return nil, err
	}
	return c.returningForNulls(types.StringType, byRow(func(out *vector.Vector, r row) error {
		if r.args[0].IsNull(r.index) {
			out.AppendNulls(1)
			return nil
		}
		separator := ""
		for _, arg := range r.args[1:] {
			if !arg.IsNull(r.index) && len(out.Data) <= maxResultBytes {
				out.Data, separator = append(append(out.Data, separator...), arg.Bytes(r.index)...), r.text(0)
			}
		}
		endText(out)
		return nil
	}))
}

func isArray(e Expr) bool { return e.Type().Kind == types.Array }

// cutPart cuts off what precedes the first separator, or if that is empty the first character.
func cutPart(s, separator string) (part, rest string, more bool) {
	if separator != "" {
		return strings.Cut(s, separator)
	}
	_, size := utf8.DecodeRuneInString(s)
	return s[:size], s[size:], size < len(s)
}

func split(out *vector.Vector, r row) error {
	var part string
	s, separator := r.text(0), r.text(1)
	for more := s != "" || separator != ""; more; {
		part, s, more = cutPart(s, separator)
		if putText(out.Children[0], part); bytesHeld(out) > maxResultBytes {
			return errTooLarge
		}
	}
	endList(out)
	return nil
}

func appendPart(dst []byte, s, separator string, n int64) []byte {
	if n < 0 {
		for rest, more := s, true; more; n++ {
			_, rest, more = cutPart(rest, separator)
		}
		n++
	}
	var part string
	for more := true; n > 0 && more; n-- {
		if part, s, more = cutPart(s, separator); n == 1 {
			return append(dst, part...)
		}
	}
	return dst
}

func locate(part, s string, start int64) int64 {
	if start < 1 || start > 1 && start-1 > characters(s) {
		return 0
	}
	s = s[offsetOf(s, start-1):]
	if at := strings.Index(s, part); at >= 0 {
		return start + characters(s[:at])
	}
	return 0
}
