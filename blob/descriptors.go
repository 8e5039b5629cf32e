package blob

import (
	"encoding/binary"
	"fmt"

	"github.com/flightd/flightd/internal/fault"
)

// ParseDescriptors reads up to limit descriptors that lie end to end.
func ParseDescriptors(data []byte, limit int) ([]Descriptor, error) {
	var all []Descriptor
	for len(data) > 0 {
		if len(all) == limit {
			return nil, fault.New(fault.Limit, "one call fetches at most %d blobs; divide the descriptors", limit)
		}
		size := descriptorSize(data)
		d, err := ParseDescriptor(data[:size])
		if err != nil {
			return nil, fmt.Errorf("at index %d: %w", len(all), err)
		}
		all, data = append(all, d), data[size:]
	}
	return all, nil
}

// descriptorSize is the size that the first descriptor claims, or that of data if it is less.
func descriptorSize(data []byte) int64 {
	head := int64(1)
	if data[0] == descriptorVersion {
		head += 8
	}
	if int64(len(data)) < head+4 {
		return int64(len(data))
	}
	return min(int64(len(data)), head+4+int64(binary.LittleEndian.Uint32(data[head:]))+8+8)
}
