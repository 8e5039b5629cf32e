package paimon

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// A BinaryRow is a header (a kind byte, then a null bit per field, padded to 8
// bytes), an 8-byte slot per field, and then whatever does not fit in a slot.
// Numbers are little-endian and unused bytes are zero. Serialised, the row
// follows a big-endian count of its fields.
const (
	slotSize        = 8
	countSize       = 4
	maxInlineString = 7
	inlineMark      = 0x80 // in a slot's last byte, added to the length
	wideDecimalSize = 16
)

var emptyRow = make([]byte, countSize+headerSize(0))

func headerSize(fields int) int { return (fields + 71) / 64 * 8 }

// fitsInRow reports whether flightd can put values of t in a BinaryRow.
func fitsInRow(t *types.Type) bool { return t.Kind >= types.Boolean && t.Kind <= types.TimestampLTZ }

func isWideTimestamp(t *types.Type) bool { return t.IsTimestamp() && t.Precision > 3 }

// EncodeRow serialises one value per field. Those of nested types must be nil.
func EncodeRow(fields []types.Field, values []types.Value) []byte {
	columns := make([]*vector.Vector, len(fields))
	for i, f := range fields {
		columns[i] = vector.Of(f.Type, values[i])
	}
	var rows rowBlock
	rows.encode(columns, 0, 1)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(fields))), rows.row(0)...)
}

// DecodeRow reads a serialised row, such as a partition or a file's first key.
func DecodeRow(serialised []byte, fields []types.Field) ([]types.Value, error) {
	row, err := parseRow(serialised)
	if err != nil {
		return nil, err
	}
	if row.fields != len(fields) {
		return nil, fault.Corruptf("a row in a manifest has %d fields instead of %d", row.fields, len(fields))
	}
	values := make([]types.Value, len(fields))
	for i, f := range fields {
		if values[i], err = row.value(i, f.Type); err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
	}
	return values, nil
}

type binaryRow struct {
	data   []byte
	fields int
}

var errDamagedRow = fault.Corruptf("a row in a manifest is damaged")

func parseRow(serialised []byte) (binaryRow, error) {
	if len(serialised) < countSize {
		return binaryRow{}, errDamagedRow
	}
	row := binaryRow{serialised[countSize:], int(binary.BigEndian.Uint32(serialised))}
	if row.fields > 0 && headerSize(row.fields)+row.fields*slotSize > len(row.data) {
		return binaryRow{}, errDamagedRow
	}
	return row, nil
}

// value fails with fault.Unsupported for a timestamp that 64 bits cannot hold.
func (r binaryRow) value(i int, t *types.Type) (types.Value, error) {
	if r.data[1+i/8]&(1<<(i%8)) != 0 || !fitsInRow(t) {
		return nil, nil
	}
	slot := r.data[headerSize(r.fields)+i*slotSize:][:slotSize]
	word := binary.LittleEndian.Uint64(slot)
	if isWideTimestamp(t) {
		return r.wideTimestamp(t, word)
	}
	switch t.Layout() {
	case types.Bools:
		return slot[0] != 0, nil
	case types.Int8s:
		return int64(int8(word)), nil
	case types.Int16s:
		return int64(int16(word)), nil
	case types.Int32s:
		return int64(int32(word)), nil
	case types.Int64s:
		return int64(word), nil
	case types.Float32s:
		return float64(math.Float32frombits(uint32(word))), nil
	case types.Float64s:
		return math.Float64frombits(word), nil
	}
	data, ok := r.bytes(slot)
	if ok && t.Layout() == types.Strings {
		return string(data), nil
	}
	if n, fits := types.Int128FromBigEndian(data); ok && fits {
		return n, nil
	}
	return nil, errDamagedRow
}

func (r binaryRow) bytes(slot []byte) ([]byte, bool) {
	if last := slot[slotSize-1]; last >= inlineMark {
		return slot[:last&maxInlineString], last-inlineMark <= maxInlineString
	}
	return r.variable(binary.LittleEndian.Uint32(slot[4:]), binary.LittleEndian.Uint32(slot))
}

func (r binaryRow) variable(offset, length uint32) ([]byte, bool) {
	if uint64(offset)+uint64(length) > uint64(len(r.data)) {
		return nil, false
	}
	return r.data[offset:][:length], true
}

func (r binaryRow) wideTimestamp(t *types.Type, slot uint64) (types.Value, error) {
	data, ok := r.variable(uint32(slot>>32), 8)
	if !ok {
		return nil, errDamagedRow
	}
	seconds, millis := types.FloorDivMod(int64(binary.LittleEndian.Uint64(data)), 1000)
	ticks, fits := t.Ticks(seconds, millis*1e6+int64(int32(slot)))
	if !fits {
		return nil, fault.Unsupportedf("a %s that is %d seconds from 1970", t.Name(), seconds)
	}
	return ticks, nil
}
