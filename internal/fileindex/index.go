package fileindex

import (
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf16"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
)

const magic = 1493475289347502

// The types of index that are used.
const (
	BloomFilter = "bloom-filter"
	Bitmap      = "bitmap"
)

var errMalformed = fault.Corruptf("it is malformed")

// Select returns the rows that may match p, of a file that has the given number.
// The predicate names and types its columns as the file does.
func Select(data []byte, rows int64, p *predicate.Predicate) (datafile.Ranges, error) {
	bodies, err := parseHead(data)
	if err != nil {
		return nil, err
	}
	set, err := (&index{bodies, rows}).match(p)
	return set.ranges(rows), err
}

// CanAnswer reports whether indexes on all of p's columns could rule out a row.
func CanAnswer(p *predicate.Predicate) bool {
	switch {
	case p == nil:
		return false
	case p.Op == predicate.And:
		return slices.ContainsFunc(p.Children, CanAnswer)
	case p.Op == predicate.Or:
		return !slices.ContainsFunc(p.Children, func(child *predicate.Predicate) bool { return !CanAnswer(child) })
	}
	return p.Op == predicate.In || p.Op == predicate.NotIn || p.Op == predicate.IsNull || p.Op == predicate.IsNotNull
}

type bodyName struct{ column, kind string }

type index struct {
	bodies map[bodyName][]byte
	rows   int64
}

func parseHead(data []byte) (map[bodyName][]byte, error) {
	c := &cursor{data: data}
	if c.number(8) != magic {
		return nil, fault.Corruptf("it is not a file index")
	}
	if version := c.int(); version != 1 && !c.failed {
		return nil, fault.Unsupportedf("version %d of file indexes", version)
	}
	c.int() // the head's length
	bodies := map[bodyName][]byte{}
	for columns := c.count(); columns > 0 && !c.failed; columns-- {
		column := c.name()
		for indexes := c.count(); indexes > 0 && !c.failed; indexes-- {
			const noBody = -1
			kind, start, length := c.name(), c.int(), c.int()
			if start == noBody {
				continue
			}
			body := &cursor{data: data}
			body.take(start)
			if bodies[bodyName{column, kind}] = body.take(length); body.failed {
				return nil, errMalformed
			}
		}
	}
	return bodies, c.err()
}

func (x *index) match(p *predicate.Predicate) (set rowSet, err error) {
	if !CanAnswer(p) {
		return allRows, nil
	}
	if p.Children == nil {
		return x.matchLeaf(p)
	}
	set.all = p.Op == predicate.And
	for _, child := range p.Children {
		other, err := x.match(child)
		if err != nil {
			return set, err
		}
		if p.Op == predicate.And {
			set = set.intersect(other)
		} else {
			set = set.union(other)
		}
	}
	return set, nil
}

func (x *index) matchLeaf(p *predicate.Predicate) (rowSet, error) {
	column := javaName(p.Field.Name)
	if body, ok := x.bodies[bodyName{column, Bitmap}]; ok {
		return matchBitmap(body, x.rows, p)
	}
	if body, ok := x.bodies[bodyName{column, BloomFilter}]; ok && p.Op == predicate.In {
		found, err := bloomMayHold(body, p.Field.Type, storedValues(p))
		return rowSet{all: found}, err
	}
	return allRows, nil
}

// javaName encodes a name as DataOutput.writeUTF does: each UTF-16 unit alone, and NUL in two bytes.
func javaName(name string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(name)) {
		switch low := 0x80 | byte(unit)&0x3f; {
		case unit > 0 && unit < 0x80:
			out = append(out, byte(unit))
		case unit < 0x800:
			out = append(out, 0xc0|byte(unit>>6), low)
		default:
			out = append(out, 0xe0|byte(unit>>12), 0x80|byte(unit>>6)&0x3f, low)
		}
	}
	return string(out)
}

// losesNanos reports whether indexes, which hold microseconds at best, confuse values of a type.
func losesNanos(t *types.Type) bool { return t.IsTimestamp() && t.TicksPerSecond() > 1e6 }

// storedValues returns, in order, the values under which indexes file those that p lists.
func storedValues(p *predicate.Predicate) (values []types.Value) {
	for _, value := range p.Values {
		if losesNanos(p.Field.Type) {
			value, _ = types.FloorDivMod(value.(int64), 1e3)
		}
		if value == 0.0 { // equal in SQL, but not in Java
			values, value = append(values, math.Copysign(0, -1)), 0.0
		}
		values = append(values, value)
	}
	return values
}

// javaBits returns a value that is not a string as the integer that Java makes of it.
func javaBits(t *types.Type, value types.Value) int64 {
	switch value := value.(type) {
	case bool:
		return int64(types.Bit(value))
	case float64:
		switch isFloat := t.Kind == types.Float; {
		case isFloat && math.IsNaN(value):
			return 0x7fc00000
		case isFloat:
			return int64(int32(math.Float32bits(float32(value))))
		case math.IsNaN(value):
			return 0x7ff8000000000000
		}
		return int64(math.Float64bits(value))
	}
	return value.(int64)
}

// cursor reads big-endian data. Once it has failed, it returns zeros.
type cursor struct {
	data   []byte
	failed bool
}

func (c *cursor) take(n int) (taken []byte) {
	if c.failed = c.failed || n < 0 || n > len(c.data); !c.failed {
		taken, c.data = c.data[:n], c.data[n:]
	}
	return taken
}

// number reads a signed integer.
func (c *cursor) number(width int) int64 {
	var bytes [8]byte
	copy(bytes[:], c.take(width))
	return int64(binary.BigEndian.Uint64(bytes[:])) >> (64 - 8*width)
}

func (c *cursor) int() int { return int(c.number(4)) }

// count reads the number of items that follow.
func (c *cursor) count() int {
	n := c.int()
	if c.failed = c.failed || n < 0 || n > len(c.data); c.failed {
		return 0
	}
	return n
}

func (c *cursor) name() string { return string(c.take(int(uint16(c.number(2))))) }

func (c *cursor) err() error {
	if c.failed {
		return errMalformed
	}
	return nil
}
