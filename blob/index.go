package blob

import (
	"encoding/binary"
	"fmt"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// The lengths of rows that have no record.
const (
	Null        = -1
	Placeholder = -2 // an older file has the value
)

// Index locates the payload of each row of a .blob file. It is immutable.
type Index struct {
	offsets, lengths []int64
}

// ReadIndex reads a file's index, and checks that its records fill the file.
// The caller names the file in errors.
func ReadIndex(f storage.File) (*Index, error) {
	var footer [footerSize]byte
	end := f.Size() - footerSize
	if end < 0 {
		return nil, fault.Corruptf("%d bytes are too few for a blob file", f.Size())
	}
	if err := readFull(f, footer[:], end); err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(footer[:]))
	if footer[4] != fileVersion || size > end {
		return nil, fault.Corruptf("blob footer is damaged: version %d, index of %d bytes", footer[4], size)
	}
	data := make([]byte, size)
	if err := readFull(f, data, end-size); err != nil {
		return nil, err
	}
	lengths, err := decodeDeltas(data)
	if err != nil {
		return nil, err
	}
	return locate(lengths, end-size)
}

// locate turns the lengths of records, which must add up to total, into the
// places of their payloads.
func locate(lengths []int64, total int64) (*Index, error) {
	index := &Index{offsets: make([]int64, len(lengths)), lengths: lengths}
	var at int64
	for row, length := range lengths {
		if length == Null || length == Placeholder {
			continue
		}
		if length < framingSize || length > total-at {
			return nil, fault.Corruptf("blob index is damaged: row %d has a record of %d bytes", row, length)
		}
		index.offsets[row], index.lengths[row] = at+magicSize, length-framingSize
		at += length
	}
	if at != total {
		return nil, fault.Corruptf("blob index is damaged: it lists %d bytes of records, the file has %d", at, total)
	}
	return index, nil
}

// Len is the number of rows.
func (x *Index) Len() int { return len(x.lengths) }

// Size is the number of bytes that x holds.
func (x *Index) Size() int64 { return 8 * int64(cap(x.offsets)+cap(x.lengths)) }

// At returns where a row's payload lies, or the length Null or Placeholder.
func (x *Index) At(row int) (offset, length int64) { return x.offsets[row], x.lengths[row] }

// deltas codes numbers as the zigzag varints of their differences.
type deltas struct {
	data []byte
	last int64
}

func (d *deltas) add(n int64) {
	d.data = binary.AppendVarint(d.data, n-d.last)
	d.last = n
}

func decodeDeltas(data []byte) ([]int64, error) {
	var numbers []int64
	var last int64
	for len(data) > 0 {
		delta, size := binary.Varint(data)
		if size <= 0 {
			return nil, fault.Corruptf("blob index is damaged: row %d has a bad varint", len(numbers))
		}
		last += delta
		numbers, data = append(numbers, last), data[size:]
	}
	return numbers, nil
}

func readFull(f storage.File, dst []byte, offset int64) error {
	if n, err := f.ReadAt(dst, offset); n < len(dst) {
		return fmt.Errorf("read %d bytes at offset %d: %w", len(dst), offset, err)
	}
	return nil
}
