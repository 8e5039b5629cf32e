package textfile

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/flightd/flightd/internal/fault"
)

// span is the place of a field's value in a chunk.
type span struct {
	from, to int32
	quoted   bool
}

func (s span) in(data []byte) []byte { return data[s.from:s.to] }

var (
	errOpenQuote  = fault.Invalidf("a quote is opened and never closed")
	errAfterQuote = fault.Invalidf("text follows a closing quote; double a quote inside a field, or name its escape with 'csv.escape-character'")
	errWide       = fault.New(fault.Limit, "the record has more than %d fields", MaxColumns)
)

// cut returns the length of the whole records at the start of data. It visits only the quotes.
func (d dialect) cut(data []byte) (end int) {
	for from, at := 0, 0; ; {
		i := -1
		if d.quote != 0 {
			i = bytes.IndexByte(data[at:], d.quote)
		}
		open := at + i
		if i < 0 {
			open = len(data)
		} else if !d.startsField(data, open) {
			at = open + 1
			continue
		}
		if last := bytes.LastIndexByte(data[from:open], d.lineEnd); last >= 0 {
			end = from + last + 1
		}
		if i < 0 {
			return end
		}
		closing, _ := d.closingQuote(data, open+1)
		if closing < 0 {
			return end
		}
		from, at = closing+1, closing+1
	}
}

// startsField reports whether only spaces lie between a delimiter and data[at].
func (d dialect) startsField(data []byte, at int) bool {
	for at > 0 && data[at-1] == ' ' && d.delimiter != ' ' {
		at--
	}
	return at == 0 || data[at-1] == d.delimiter || data[at-1] == d.lineEnd
}

// closingQuote returns the end of the quoted value that starts at from, or -1.
func (d dialect) closingQuote(data []byte, from int) (at int, doubled bool) {
	for at = from; ; {
		i := bytes.IndexByte(data[at:], d.quote)
		if i < 0 {
			return -1, false
		}
		escapes := 0
		for d.escape != d.quote && escapes < i && data[at+i-escapes-1] == d.escape {
			escapes++
		}
		switch at += i; {
		case escapes%2 == 1:
			at++
		case at+1 < len(data) && data[at+1] == d.quote:
			at, doubled = at+2, true
		default:
			return at, doubled
		}
	}
}

// unescape rewrites a value in place, and returns its length. As in Java, an escape before
// anything but a quote or an escape is dropped. The bytes left over hold no line end.
func (d dialect) unescape(value []byte, quoted bool) (n int) {
	for i := 0; i < len(value); i++ {
		c := value[i]
		if c == d.escape || quoted && c == d.quote {
			if i++; i == len(value) {
				break
			}
			c = value[i]
		}
		value[n] = c
		n++
	}
	clear(value[n:])
	return n
}

// split appends the fields of the record at data[at], and returns where the next begins.
// The data ends with a line end and has slack. It is changed where values have escapes,
// and the escape character is sought only if mayEscape.
func (d dialect) split(fields []span, data []byte, at int, mayEscape bool) (_ []span, next int, err error) {
	delimiters, lineEnds := ones*uint64(d.delimiter), ones*uint64(d.lineEnd)
	words := data[:len(data)+slack]
	for most := len(fields) + MaxColumns; len(fields) < most; at++ {
		var to int
		from, quoted, doubled := at, false, false
		for data[at] == ' ' && d.delimiter != ' ' && d.lineEnd != ' ' {
			at++
		}
		if data[at] == d.quote {
			from, quoted = at+1, true
			if to, doubled = d.closingQuote(data, from); to < 0 || to == len(data)-1 {
				return fields, 0, errOpenQuote
			}
			for at = to + 1; data[at] != d.delimiter && data[at] != d.lineEnd; at++ {
				if data[at] != ' ' && data[at] != '\r' {
					return fields, 0, errAfterQuote
				}
			}
		} else {
			for ; ; at += 8 {
				word := binary.LittleEndian.Uint64(words[at:])
				if found := matches(word, delimiters) | matches(word, lineEnds); found != 0 {
					at += bits.TrailingZeros64(found) / 8
					break
				}
			}
			for to = at; data[at] == '\n' && to > from && data[to-1] == '\r'; {
				to--
			}
		}
		if doubled || mayEscape && bytes.IndexByte(data[from:to], d.escape) >= 0 {
			to = from + d.unescape(data[from:to], quoted)
		}
		fields = append(fields, span{int32(from), int32(to), quoted})
		if data[at] == d.lineEnd {
			return fields, at + 1, nil
		}
	}
	return fields, 0, errWide
}

// filled is the number of fields up to the last that is not blank.
func filled(fields []span, data []byte) int {
	n := len(fields)
	for n > 0 && len(trim(fields[n-1].in(data))) == 0 {
		n--
	}
	return n
}

func trim(text []byte) []byte {
	if len(text) > 0 && text[0]-'!' < 0x5f && text[len(text)-1]-'!' < 0x5f {
		return text
	}
	return bytes.TrimSpace(text)
}
