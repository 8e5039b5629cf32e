package blob

import (
	"encoding/binary"

	"github.com/flightd/flightd/internal/cast"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// The first byte of a value.
const (
	inlineTag = cast.InlineBlobTag + iota // the payload follows
	recordTag                             // the payload's offset and length follow, then the file's URI
	rangeTag                              // likewise, but no checksum follows the bytes in the file
)

const referenceHead = 1 + 8 + 8

// AppendInline adds a value that holds its payload.
func AppendInline(v *vector.Vector, payload []byte) {
	value := v.ExtendBytes(1 + len(payload))
	value[0] = inlineTag
	copy(value[1:], payload)
}

// AppendRecord adds a reference to a record of a .blob file; d addresses the
// record's whole payload, which is checked when it is read.
func AppendRecord(v *vector.Vector, d Descriptor) {
	putReference(v.ExtendBytes(referenceHead+len(d.URI)), recordTag, d.URI, d.Offset, d.Length)
}

// AppendRange adds a reference to bytes that have no checksum of their own: a
// part of a record, an element of a collection, or a stretch of any other file.
// d.Length must not be -1.
func AppendRange(v *vector.Vector, d Descriptor) {
	putReference(v.ExtendBytes(referenceHead+len(d.URI)), rangeTag, d.URI, d.Offset, d.Length)
}

// Record is the value that AppendRecord adds.
func Record(d Descriptor) []byte {
	return putReference(make([]byte, referenceHead+len(d.URI)), recordTag, d.URI, d.Offset, d.Length)
}

// Range is the value that AppendRange adds.
func Range(d Descriptor) []byte {
	return putReference(make([]byte, referenceHead+len(d.URI)), rangeTag, d.URI, d.Offset, d.Length)
}

func putReference[URI string | []byte](value []byte, tag byte, uri URI, offset, length int64) []byte {
	value[0] = tag
	binary.LittleEndian.PutUint64(value[1:], uint64(offset))
	binary.LittleEndian.PutUint64(value[9:], uint64(length))
	copy(value[referenceHead:], uri)
	return value
}

// AppendPart adds the bytes [from, to) of a value, which has that many, and reads nothing.
func AppendPart(v *vector.Vector, value []byte, from, to int64) {
	ref, ok := asReference(value)
	switch {
	case !ok:
		AppendInline(v, value[1:][from:to])
	case to-from == ref.length:
		v.AppendBytes(value)
	default:
		putReference(v.ExtendBytes(len(value)), rangeTag, ref.uri, ref.offset+from, to-from)
	}
}

// reference is a Descriptor that borrows its URI from a value.
type reference struct {
	uri            []byte
	offset, length int64
	trailer        int64 // the bytes after the payload that check it, if any
}

func asReference(value []byte) (reference, bool) {
	if !IsReference(value) {
		return reference{}, false
	}
	ref := reference{uri: value[referenceHead:], offset: readInt(value[1:]), length: readInt(value[9:])}
	if value[0] == recordTag {
		ref.trailer = trailerSize
	}
	return ref, true
}

// end is where a read of ref stops.
func (ref reference) end() int64 { return ref.offset + ref.length + ref.trailer }

// DescriptorOf says where a value's payload lies, unless the value holds it.
func DescriptorOf(value []byte) (Descriptor, bool) {
	ref, ok := asReference(value)
	return Descriptor{URI: string(ref.uri), Offset: ref.offset, Length: ref.length}, ok
}

// IsReference reports whether a value's payload lies in a file.
func IsReference(value []byte) bool { return len(value) > 0 && value[0] != inlineTag }

// IsRecord reports whether a value refers to the whole payload of a record.
func IsRecord(value []byte) bool { return len(value) > 0 && value[0] == recordTag }

// PayloadSize is the number of bytes that a value stands for. The slot of a
// NULL is safe to pass.
func PayloadSize(value []byte) int64 {
	if ref, ok := asReference(value); ok {
		return ref.length
	}
	return int64(max(0, len(value)-1))
}

// Describe appends Paimon's descriptor of each value of src to dst.
func Describe(dst, src *vector.Vector) error {
	var descriptor []byte
	for i := range src.Len {
		if src.IsNull(i) {
			dst.AppendNulls(1)
			continue
		}
		ref, ok := asReference(src.Bytes(i))
		if !ok {
			return fault.Invalidf("a BLOB that is not stored in a table has no descriptor; CAST it to BYTES")
		}
		descriptor = appendDescriptor(descriptor[:0], ref.uri, ref.offset, ref.length)
		dst.AppendBytes(descriptor)
	}
	return nil
}
