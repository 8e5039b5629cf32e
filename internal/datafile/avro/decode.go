package avro

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// absent is the start of a value that is NULL.
const absent = -1

// decoder appends values of one node to a vector, given where they start.
type decoder struct {
	node *node // nil for a field that the file lacks
	out  *vector.Vector
	// values appends the values, past their union's branch, and leaves Valid alone.
	values func(d *decoder, data []byte, starts []int32) error

	children []*decoder
	parts    []*node // of a record, or of an item of a list
	targets  []int   // per part, its child or -1
	entry    *node   // the record around a key and its value, if a map is an array of those

	starts, present []int32 // gathered by the parent; past the branch
}

func newDecoder(n *node, out *vector.Vector) (*decoder, error) {
	d, t := &decoder{node: n, out: out}, out.Type
	switch {
	case n == nil:
		return d, nil
	case !t.IsNested():
		d.values = scalarDecoder(n, t)
	case t.Kind == types.Row && n.kind == kindRecord:
		d.values, d.parts = decodeRecords, n.children
	case t.Kind == types.Array && n.kind == kindArray, t.Layout() == types.Lists && len(t.Fields) == 2 && n.kind == kindMap:
		d.values, d.parts = decodeLists, n.children
	case t.Layout() == types.Lists && n.kind == kindArray && len(n.children[0].names) == 2:
		d.values, d.entry, d.parts = decodeLists, n.children[0], n.children[0].children
	}
	if d.values == nil {
		return nil, fault.Unsupportedf("reading Avro %s as %s", strings.TrimSpace(n.logical+" "+n.spelling), t.Name())
	}
	d.targets = slices.Repeat([]int{-1}, len(d.parts))
	for i, field := range t.Fields {
		var part *node
		at := i
		if t.Kind == types.Row {
			at = n.field(field.Name)
		}
		if at >= 0 {
			part, d.targets[at] = d.parts[at], i
		}
		child, err := newDecoder(part, out.Children[i])
		if err != nil {
			return nil, err
		}
		d.children = append(d.children, child)
	}
	return d, nil
}

var integerDecoders = map[types.Layout]func(*decoder, []byte, []int32) error{
	types.Int8s: decodeIntegers[int8], types.Int16s: decodeIntegers[int16],
	types.Int32s: decodeIntegers[int32], types.Int64s: decodeIntegers[int64],
}

var ticksPerSecond = map[string]int64{"timestamp-millis": 1e3, "timestamp-micros": 1e6, "timestamp-nanos": 1e9}

func (n *node) ticksPerSecond() int64 { return ticksPerSecond[strings.TrimPrefix(n.logical, "local-")] }

// scalarDecoder returns nil if the node's values are not of the type.
func scalarDecoder(n *node, t *types.Type) func(*decoder, []byte, []int32) error {
	isBytes := n.kind == kindBytes || n.kind == kindFixed
	switch {
	case n.kind == kindBoolean && t.Kind == types.Boolean:
		return decodeBooleans
	case n.kind == kindFloat && t.Kind == types.Float, n.kind == kindDouble && t.Kind == types.Double:
		return decodeFloats
	case isBytes && t.Layout() == types.Strings:
		return decodeStrings
	case isBytes && t.Kind == types.Decimal && n.scale == t.Scale:
		return decodeDecimals
	case n.kind == kindLong && t.IsTimestamp() && n.ticksPerSecond() != 0:
		return decodeTimestamps
	case n.kind == kindLong && t.Kind == types.BigInt,
		n.kind == kindInt && (t.IsInteger() || t.Kind == types.Date || t.Kind == types.Time):
		return integerDecoders[t.Layout()]
	}
	return nil
}

func (d *decoder) decode(data []byte, starts []int32) error {
	if n := d.node; n.nullable {
		present := vector.Resize(&d.present, len(starts))
		for i, at := range starts {
			if present[i] = at + 1; at == absent || data[at] == n.null {
				present[i] = absent
			}
		}
		starts = present
	}
	if slices.Contains(starts, absent) {
		valid := d.out.GrowValid(len(starts))
		for i, at := range starts {
			valid[i] = at != absent
		}
	} else {
		d.out.MarkValid(len(starts))
	}
	return d.values(d, data, starts)
}

func decodeBooleans(d *decoder, data []byte, starts []int32) error {
	out := vector.Extend[bool](d.out, len(starts))
	for i, at := range starts {
		out[i] = at != absent && data[at] != 0
	}
	return nil
}

func decodeIntegers[T int8 | int16 | int32 | int64](d *decoder, data []byte, starts []int32) error {
	out := vector.Extend[T](d.out, len(starts))
	for i, at := range starts {
		var n int64
		if at != absent {
			n, _ = long(data, int(at))
		}
		if out[i] = T(n); int64(out[i]) != n {
			return outOfRange(d.out.Type)
		}
	}
	return nil
}

func outOfRange(t *types.Type) error { return fault.Corruptf("a value is too large for %s", t.Name()) }

func decodeTimestamps(d *decoder, data []byte, starts []int32) error {
	t, first, perSecond := d.out.Type, d.out.Len, d.node.ticksPerSecond()
	if err := decodeIntegers[int64](d, data, starts); err != nil || perSecond == t.TicksPerSecond() {
		return err
	}
	out := vector.Values[int64](d.out)[first:]
	for i, ticks := range out {
		seconds, rest := types.FloorDivMod(ticks, perSecond)
		var fits bool
		if out[i], fits = t.Ticks(seconds, rest*(1e9/perSecond)); !fits {
			return outOfRange(t)
		}
	}
	return nil
}

func decodeFloats(d *decoder, data []byte, starts []int32) error {
	if d.node.kind == kindFloat {
		loadEach(vector.Extend[uint32](d.out, len(starts)), data, starts, binary.LittleEndian.Uint32)
	} else {
		loadEach(vector.Extend[uint64](d.out, len(starts)), data, starts, binary.LittleEndian.Uint64)
	}
	return nil
}

func loadEach[T uint32 | uint64](out []T, data []byte, starts []int32, load func([]byte) T) {
	for i, at := range starts {
		if out[i] = 0; at != absent {
			out[i] = load(data[at:])
		}
	}
}

// bytesAt returns a value of bytes, string or fixed.
func (n *node) bytesAt(data []byte, at int32) []byte {
	if at == absent {
		return nil
	}
	length, start := int64(n.width), int(at)
	if length == 0 {
		length, start = long(data, start)
	}
	return data[start : start+int(length)]
}

func decodeStrings(d *decoder, data []byte, starts []int32) error {
	out, ends := d.out, vector.Grow(&d.out.Offsets, len(starts))
	for i, at := range starts {
		value := d.node.bytesAt(data, at)
		copy(vector.Grow(&out.Data, len(value)), value)
		ends[i] = int64(len(out.Data))
	}
	out.Len += len(starts)
	return nil
}

func decodeDecimals(d *decoder, data []byte, starts []int32) error {
	if d.out.Type.Layout() == types.Int128s {
		out := vector.Extend[types.Int128](d.out, len(starts))
		for i, at := range starts {
			var fits bool
			if out[i], fits = types.Int128FromBigEndian(d.node.bytesAt(data, at)); !fits {
				return outOfRange(d.out.Type)
			}
		}
		return nil
	}
	out := vector.Extend[int64](d.out, len(starts))
	for i, at := range starts {
		var n int64
		for b, next := range d.node.bytesAt(data, at) {
			if b == 0 {
				n = int64(int8(next))
			} else if n<<8>>8 == n {
				n = n<<8 | int64(next)
			} else {
				return outOfRange(d.out.Type)
			}
		}
		out[i] = n
	}
	return nil
}

func decodeRecords(d *decoder, data []byte, starts []int32) error {
	for _, at := range starts {
		if at != absent {
			d.gatherParts(data, int(at))
			continue
		}
		for _, target := range d.targets {
			d.gather(target, absent)
		}
	}
	d.out.Len += len(starts)
	return d.decodeChildren(data, len(starts))
}

func decodeLists(d *decoder, data []byte, starts []int32) error {
	first, ends := d.out.Offsets[d.out.Len], vector.Grow(&d.out.Offsets, len(starts))
	items := 0
	for i, start := range starts {
		for at := int(start); start != absent; {
			var count int64
			if count, at = itemCount(data, at); count == 0 {
				break
			}
			for ; count > 0; count-- {
				if d.entry != nil && d.entry.nullable {
					if at++; data[at-1] == d.entry.null {
						return fault.Corruptf("an entry of a map is NULL")
					}
				}
				at = d.gatherParts(data, at)
				items++
			}
		}
		ends[i] = first + int64(items)
	}
	d.out.Len += len(starts)
	return d.decodeChildren(data, items)
}

// gatherParts notes for the children where the parts of one value start, and returns its end.
func (d *decoder) gatherParts(data []byte, at int) int {
	for i, part := range d.parts {
		d.gather(d.targets[i], at)
		at = part.skip(data, at)
	}
	return at
}

func (d *decoder) gather(target, at int) {
	if target >= 0 {
		child := d.children[target]
		child.starts = append(child.starts, int32(at))
	}
}

func (d *decoder) decodeChildren(data []byte, n int) error {
	for _, child := range d.children {
		if child.node == nil {
			child.out.AppendNulls(n)
		} else if err := child.decode(data, child.starts); err != nil {
			return err
		}
		child.starts = child.starts[:0]
	}
	return nil
}
