package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// toPlain returns a page's values, of which there are at most count, in the form
// that the leaf's conversion takes. The result is data itself or lies in *buffer.
func (c *chunk) toPlain(encoding format.Encoding, data []byte, count int, buffer *[]byte) ([]byte, error) {
	physical, size := c.node.Type.V, int(c.node.TypeLength.V)
	switch {
	case len(data) == 0:
		return data, nil
	case physical == format.Boolean:
		return plainBools(encoding, data, count, buffer)
	case physical != format.FixedLenByteArray:
		size = c.width
	}
	var err error
	switch encoding {
	case format.Plain:
	case format.ByteStreamSplit:
		data, err = joinByteStreams(data, size, buffer)
	case format.DeltaBinaryPacked, format.DeltaLengthByteArray, format.DeltaByteArray:
		data, err = decodeDelta(encoding, physical, data, count, buffer)
	default:
		err = fault.Unsupportedf("the Parquet encoding %s of %s", encoding, physical)
	}
	switch {
	case err != nil:
		return nil, err
	case physical == format.FixedLenByteArray && c.width == 0 && size > 0:
		var sized []byte
		for value := range slices.Chunk(data, size) {
			sized = appendSized(sized, value)
		}
		return keepPadded(buffer, sized), nil
	case physical == format.ByteArray && c.width != 0:
		return widenDecimals(data, buffer)
	}
	return data, nil
}

func appendSized(dst, value []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(value))), value...)
}

func keepPadded(buffer *[]byte, data []byte) []byte {
	*buffer = slices.Grow(data, padding)
	return *buffer
}

func plainBools(encoding format.Encoding, data []byte, count int, buffer *[]byte) ([]byte, error) {
	if encoding == format.Plain {
		out := resizePadded(buffer, min(count, 8*len(data)))
		unpackBools(vector.As[bool](out), data, 0)
		return out, nil
	}
	if encoding != format.RLE {
		return nil, fault.Unsupportedf("the Parquet encoding %s of BOOLEAN", encoding)
	}
	runs, _, err := cutSized(data)
	out, decoder := (*buffer)[:0], rleDecoder{data: runs, width: 1}
	for err == nil && len(out) < count && decoder.next() == nil {
		err = decoder.readBools(vector.As[bool](vector.Grow(&out, min(decoder.left, count-len(out)))))
	}
	return keepPadded(buffer, out), err
}

func joinByteStreams(data []byte, width int, buffer *[]byte) ([]byte, error) {
	if width <= 0 || len(data)%width != 0 {
		return nil, errShortPage
	}
	out, count := resizePadded(buffer, len(data)), len(data)/width
	for stream := range width {
		for i, b := range data[stream*count : (stream+1)*count] {
			out[i*width+stream] = b
		}
	}
	return out, nil
}

func decodeDelta(encoding format.Encoding, physical format.Type, data []byte, count int, buffer *[]byte) ([]byte, error) {
	// The library allocates for the third number of the header, the count, unchecked.
	var claimed uint64
	for header, i := data, 0; i < 3; i++ {
		var n int
		claimed, n = binary.Uvarint(header)
		header = header[max(n, 0):]
	}
	if claimed > uint64(count) {
		return nil, errShortPage
	}
	var (
		out     []byte
		offsets []uint32
		err     error
	)
	switch {
	case encoding == format.DeltaBinaryPacked && physical == format.Int32:
		var ints []int32
		ints, err = new(delta.BinaryPackedEncoding).DecodeInt32(nil, data)
		out = vector.AsBytes(ints)
	case encoding == format.DeltaBinaryPacked && physical == format.Int64:
		var ints []int64
		ints, err = new(delta.BinaryPackedEncoding).DecodeInt64(nil, data)
		out = vector.AsBytes(ints)
	case encoding == format.DeltaLengthByteArray && physical == format.ByteArray:
		out, offsets, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(nil, data, nil)
	case encoding == format.DeltaByteArray && (physical == format.ByteArray || physical == format.FixedLenByteArray):
		out, offsets, err = new(delta.ByteArrayEncoding).DecodeByteArray(nil, data, nil)
	default:
		return nil, fault.Unsupportedf("the Parquet encoding %s of %s", encoding, physical)
	}
	if err != nil {
		return nil, fault.Corruptf("%w", err)
	}
	if physical != format.ByteArray {
		return keepPadded(buffer, out), nil
	}
	sized := (*buffer)[:0]
	for i := 1; i < len(offsets); i++ {
		sized = appendSized(sized, out[offsets[i-1]:offsets[i]])
	}
	return keepPadded(buffer, sized), nil
}

// widenDecimals gives decimals that are stored as byte arrays 16 bytes each.
func widenDecimals(data []byte, buffer *[]byte) ([]byte, error) {
	var out []byte
	for len(data) > 0 {
		value, rest, err := cutSized(data)
		if err != nil {
			return nil, err
		}
		n, fits := types.Int128FromBigEndian(value)
		if !fits {
			return nil, errDecimalRange
		}
		wide := types.Int128ToBigEndian(n)
		out, data = append(out, wide[:]...), rest
	}
	return keepPadded(buffer, out), nil
}
