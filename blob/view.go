package blob

import (
	"encoding/binary"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// View names a cell of a table with row tracking.
type View struct {
	Table   string // database.table
	FieldID int
	RowID   int64
}

const (
	viewVersion = 1
	viewMagic   = 0x424C4F4256494557
	viewHead    = 1 + 8 + 4
	viewTail    = 4 + 8
)

// Append adds Paimon's bytes for v to dst.
func (v View) Append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(append(dst, viewVersion), viewMagic)
	dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(v.Table))), v.Table...)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(v.FieldID))
	return binary.LittleEndian.AppendUint64(dst, uint64(v.RowID))
}

// ParseView reads what Append writes.
func ParseView(data []byte) (View, error) {
	if len(data) < viewHead+viewTail || data[0] != viewVersion || binary.LittleEndian.Uint64(data[1:]) != viewMagic ||
		int64(binary.LittleEndian.Uint32(data[9:])) != int64(len(data)-viewHead-viewTail) {
		return View{}, fault.Invalidf("not a blob view; make one with blob_view('database.table', 'column', _ROW_ID)")
	}
	table, tail := data[viewHead:len(data)-viewTail], data[len(data)-viewTail:]
	return View{Table: string(table), FieldID: int(int32(binary.LittleEndian.Uint32(tail))), RowID: readInt(tail[4:])}, nil
}

// Pointer returns the bytes that a descriptor or view field stores for a value: those that
// it holds, or the descriptor of those that it refers to.
func Pointer(value []byte) []byte {
	if ref, ok := asReference(value); ok {
		return appendDescriptor(nil, ref.uri, ref.offset, ref.length)
	}
	return value[1:]
}

// AppendPointers appends the Pointer of each value of src to dst, as plain bytes.
func AppendPointers(dst, src *vector.Vector) {
	for i := range src.Len {
		if src.IsNull(i) {
			dst.AppendNulls(1)
		} else {
			dst.AppendBytes(Pointer(src.Bytes(i)))
		}
	}
}
