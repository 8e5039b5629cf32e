package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/flightd/flightd/internal/datafile"
)

// CollectionPartIDs returns the field ids of a map's key, and of its value or a list's element,
// for a collection inside depth others of the field whose id is owner.
func CollectionPartIDs(owner, depth int) (key, value int) {
	distance := partIDStride*owner + depth + 1
	return partIDBase - distance, partIDBase + distance
}

// HasFieldIDs reports whether a file's columns carry field ids. parquet-go cannot tell, as it
// takes a missing id for 0.
func HasFieldIDs(in datafile.Input) (bool, error) {
	var tail [8]byte
	end := in.Size - int64(len(tail))
	if n, err := in.ReadAt(tail[:], max(end, 0)); n < len(tail) {
		return false, err
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	if size > end {
		return false, errors.New("its footer is longer than the file")
	}
	data := make([]byte, size)
	if n, err := in.ReadAt(data, end-size); n < len(data) {
		return false, err
	}
	var footer struct {
		Schema []struct {
			FieldID thrift.Null[int32] `thrift:"9,optional"`
		} `thrift:"2,required"`
	}
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), data, &footer); err != nil {
		return false, err
	}
	return len(footer.Schema) > 1 && footer.Schema[1].FieldID.Valid, nil // the first is the root
}
