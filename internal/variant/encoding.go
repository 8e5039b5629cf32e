package variant

import (
	"math/bits"

	"github.com/flightd/flightd/internal/fault"
)

// A value's first byte has its basic type in the two low bits, and details above them.
const (
	primitive = iota
	shortString
	object
	array
)

// The details of a primitive.
const (
	typeNull = iota
	typeTrue
	typeFalse
	typeInt8
	typeInt16
	typeInt32
	typeInt64
	typeDouble
	typeDecimal4
	typeDecimal8
	typeDecimal16
	typeDate
	typeInstant
	typeTimestamp
	typeFloat
	typeBinary
	typeString
	typeTime
	typeInstantNanos
	typeTimestampNanos
	typeUUID
)

// payloadSizes has what follows the first byte; for binary and string, that is their length.
var payloadSizes = [...]int{
	typeInt8: 1, typeInt16: 2, typeInt32: 4, typeInt64: 8, typeDouble: 8, typeDecimal4: 5, typeDecimal8: 9,
	typeDecimal16: 17, typeDate: 4, typeInstant: 8, typeTimestamp: 8, typeFloat: 4, typeBinary: 4, typeString: 4,
	typeTime: 8, typeInstantNanos: 8, typeTimestampNanos: 8, typeUUID: 16,
}

var errMalformed = fault.Corruptf("a VARIANT value is malformed")

// unsigned reads a little-endian number.
func unsigned(data []byte) (n uint64) {
	for i, b := range data {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func signed(data []byte) int64 {
	spare := 64 - 8*len(data)
	return int64(unsigned(data)<<spare) >> spare
}

func appendUnsigned(dst []byte, n uint64, width int) []byte {
	for i := range width {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}

func widthOf(n int) int { return max(1, (bits.Len(uint(n))+7)/8) }

// numbers is a list of unsigned numbers of one width.
type numbers struct {
	data  []byte
	width int
}

func (ns numbers) at(i int) int { return int(unsigned(ns.data[i*ns.width : (i+1)*ns.width])) }

// container is an object, an array or a dictionary.
type container struct {
	count        int
	ids, offsets numbers
	items        []byte
	head         int // the bytes before the items
}

func parseContainer(data []byte, countWidth, idWidth, offsetWidth int) (c container, err error) {
	if len(data) < 1+countWidth {
		return c, errMalformed
	}
	c.count = int(unsigned(data[1 : 1+countWidth]))
	offsetsAt := 1 + countWidth + c.count*idWidth
	if c.head = offsetsAt + (c.count+1)*offsetWidth; c.head > len(data) {
		return c, errMalformed
	}
	c.ids, c.offsets = numbers{data[1+countWidth:], idWidth}, numbers{data[offsetsAt:], offsetWidth}
	end := c.head + c.offsets.at(c.count)
	if end > len(data) {
		return c, errMalformed
	}
	c.items = data[c.head:end]
	return c, nil
}

// parseNested reads the object or array with which data starts.
func parseNested(data []byte) (container, error) {
	details := int(data[0] >> 2)
	if data[0]&3 == array {
		return parseContainer(data, 1+3*(details>>2&1), 0, 1+details&3)
	}
	return parseContainer(data, 1+3*(details>>4&1), 1+details>>2&3, 1+details&3)
}

// item returns bytes that start with a value of an object or an array.
func (c container) item(i int) []byte { return c.items[min(c.offsets.at(i), len(c.items)):] }

func parseDictionary(metadata []byte) (container, error) {
	if len(metadata) == 0 {
		return container{}, errMalformed
	}
	if version := metadata[0] & 15; version != 1 {
		return container{}, fault.Unsupportedf("version %d of the VARIANT encoding", version)
	}
	width := 1 + int(metadata[0]>>6)
	return parseContainer(metadata, width, 0, width)
}

// key returns an entry of a dictionary.
func (c container) key(id int) ([]byte, error) {
	if id >= c.count || c.offsets.at(id) > c.offsets.at(id+1) || c.offsets.at(id+1) > len(c.items) {
		return nil, errMalformed
	}
	return c.items[c.offsets.at(id):c.offsets.at(id+1)], nil
}

// firstValue returns the value with which data starts.
func firstValue(data []byte) ([]byte, error) {
	if len(data) == 0 {
		return nil, errMalformed
	}
	size, details := 1, int(data[0]>>2)
	switch basic := data[0] & 3; {
	case basic == shortString:
		size += details
	case basic != primitive:
		c, err := parseNested(data)
		if err != nil {
			return nil, err
		}
		size = c.head + len(c.items)
	case details >= len(payloadSizes):
		return nil, fault.Unsupportedf("type %d of the VARIANT encoding", details)
	default:
		if size += payloadSizes[details]; size <= len(data) && (details == typeBinary || details == typeString) {
			size += int(unsigned(data[1:size]))
		}
	}
	if size > len(data) {
		return nil, errMalformed
	}
	return data[:size], nil
}
