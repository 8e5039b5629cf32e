package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// pageEncoder has the buffers for building one page at a time. They are shared
// by all columns and files, so that they stay in a core's cache.
type pageEncoder struct {
	shredder
	body, runs, plain, compressed []byte
	codes, examples               []int32
	distinct                      vector.Vector
	gathered                      [types.Strings + 1]vector.Vector // by layout
}

var pageEncoders = sync.Pool{New: func() any { return new(pageEncoder) }}

func (e *pageEncoder) scratchFor(t *types.Type) *vector.Vector {
	scratch := &e.gathered[t.Layout()]
	scratch.Type = t
	return scratch
}

// withoutRepeats returns each of v's strings once, if e.codes says that they are
// few, and else v. Comparing strings costs more than this pass.
func (e *pageEncoder) withoutRepeats(v *vector.Vector, codeCount int) *vector.Vector {
	if v.Type.Layout() != types.Strings || codeCount > v.Len/4 {
		return v
	}
	rows := vector.Resize(&e.examples, codeCount)
	vector.Fill(rows, -1)
	for row, code := range e.codes {
		rows[code] = int32(row)
	}
	e.distinct.Type = v.Type
	e.distinct.Take(v, slices.DeleteFunc(rows, func(row int32) bool { return row < 0 }))
	return &e.distinct
}

// putLevels adds levels of at most highest to the body, after their length.
func (e *pageEncoder) putLevels(levels []uint8, highest uint8) (err error) {
	if highest == 0 {
		return nil
	}
	encoding := rle.Encoding{BitWidth: bits.Len8(highest)}
	e.runs, err = encoding.EncodeLevels(e.runs, levels)
	e.body = append(binary.LittleEndian.AppendUint32(e.body, uint32(len(e.runs))), e.runs...)
	return err
}

// putCodes adds e.codes to the body, after their width.
func (e *pageEncoder) putCodes(width int) (err error) {
	encoding := rle.Encoding{BitWidth: width}
	e.runs, err = encoding.EncodeInt32(e.runs, e.codes)
	e.body = append(append(e.body, byte(width)), e.runs...)
	return err
}

// putPlain adds v, which has no NULLs, to the body.
func (e *pageEncoder) putPlain(s storedType, v *vector.Vector) {
	if v.Type.Layout() == types.Strings {
		putPlainStrings(vector.Grow(&e.body, plainStringsSize(v)), v)
	} else {
		e.body = append(e.body, s.plain(v, &e.plain)...)
	}
}

// seal puts the header before a page's compressed body. It also returns
// the size that the two would have without compression.
func seal(header *format.PageHeader, body, compressed []byte) (sealed []byte, rawSize int64, err error) {
	header.UncompressedPageSize, header.CompressedPageSize = int32(len(body)), int32(len(compressed))
	header.CRC = int32(crc32.ChecksumIEEE(compressed))
	head, err := thrift.Marshal(new(thrift.CompactProtocol), header)
	return slices.Concat(head, compressed), int64(len(head) + len(body)), err
}

// storedType is how a leaf's values are stored.
type storedType struct {
	physical format.Type
	length   int // of a FIXED_LEN_BYTE_ARRAY
}

// plain returns the PLAIN encoding of v, which has no NULLs. It is v's own
// data where that serves, and is otherwise built in *scratch.
func (s storedType) plain(v *vector.Vector, scratch *[]byte) []byte {
	switch layout := v.Type.Layout(); {
	case layout == types.Bools:
		packed := vector.Resize(scratch, (v.Len+7)/8)
		clear(packed)
		for i, bit := range v.Data[:v.Len] {
			packed[i/8] |= bit << (i % 8)
		}
	case layout == types.Strings:
		putPlainStrings(vector.Resize(scratch, plainStringsSize(v)), v)
	case layout == types.Int128s:
		out := vector.Resize(scratch, s.length*v.Len)
		for i, n := range vector.Values[types.Int128](v) {
			full := types.Int128ToBigEndian(n)
			copy(out[i*s.length:], full[len(full)-s.length:])
		}
	case s.physical == format.Int96:
		*scratch = appendInt96s((*scratch)[:0], vector.Values[int64](v))
	case layout == types.Int8s:
		putInt32s[int8](scratch, v)
	case layout == types.Int16s:
		putInt32s[int16](scratch, v)
	case layout == types.Int64s && s.physical == format.Int32:
		putInt32s[int64](scratch, v)
	default:
		return v.Data[:v.Len*layout.Width()]
	}
	return *scratch
}

func putInt32s[T int8 | int16 | int64](dst *[]byte, v *vector.Vector) {
	vector.Convert(vector.As[int32](vector.Resize(dst, 4*v.Len)), vector.Values[T](v))
}

func plainStringsSize(v *vector.Vector) int { return 4*v.Len + int(v.Offsets[v.Len]-v.Offsets[0]) }

func putPlainStrings(dst []byte, v *vector.Vector) {
	for i, from := range v.Offsets[:v.Len] {
		n := int(v.Offsets[i+1] - from)
		binary.LittleEndian.PutUint32(dst, uint32(n))
		if src := v.Data[from:]; min(len(dst)-4, len(src)) >= padding {
			copyPadded(dst[4:], src, n)
		} else {
			copy(dst[4:], src[:n])
		}
		dst = dst[4+n:]
	}
}

// appendInt96s never writes the negative time of day that Java does before
// 1970: Java reads both forms, and other readers only this one.
func appendInt96s(dst []byte, nanos []int64) []byte {
	for _, n := range nanos {
		day, ofDay := types.FloorDivMod(n, 86_400*1e9)
		dst = binary.LittleEndian.AppendUint64(dst, uint64(ofDay))
		dst = binary.LittleEndian.AppendUint32(dst, uint32(day+julianEpoch))
	}
	return dst
}
