package blob

import (
	"encoding/binary"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// The first byte of a value.
const (
	inlineTag = iota // the payload follows
	recordTag        // the payload's offset and length follow, then the file's URI
)

const referenceHead = 1 + 8 + 8

// AppendInline adds a value that holds its payload.
func AppendInline(v *vector.Vector, payload []byte) {
	value := v.ExtendBytes(1 + len(payload))
	value[0] = inlineTag
	copy(value[1:], payload)
}

// AppendRecord adds a reference to a record of a .blob file; d addresses the
// record's whole payload.
func AppendRecord(v *vector.Vector, d Descriptor) {
	value := v.ExtendBytes(referenceHead + len(d.URI))
	value[0] = recordTag
	binary.LittleEndian.PutUint64(value[1:], uint64(d.Offset))
	binary.LittleEndian.PutUint64(value[9:], uint64(d.Length))
	copy(value[referenceHead:], d.URI)
}

// reference is a Descriptor that borrows its URI from a value.
type reference struct {
	uri            []byte
	offset, length int64
}

func asReference(value []byte) (reference, bool) {
	if len(value) == 0 || value[0] != recordTag {
		return reference{}, false
	}
	return reference{uri: value[referenceHead:], offset: readInt(value[1:]), length: readInt(value[9:])}, true
}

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
			return fault.Invalidf("a BLOB that is not stored in a table has no descriptor")
		}
		descriptor = appendDescriptor(descriptor[:0], ref.uri, ref.offset, ref.length)
		dst.AppendBytes(descriptor)
	}
	return nil
}
