package blob

import (
	"encoding/binary"

	"github.com/flightd/flightd/internal/fault"
)

// Descriptor says where a payload lies.
type Descriptor struct {
	URI    string
	Offset int64
	Length int64 // -1 means to the end of the file
}

const (
	descriptorVersion = 2
	descriptorMagic   = 0x424C4F4244455343 // absent from version 1
)

// Append adds Paimon's bytes for d to dst.
func (d Descriptor) Append(dst []byte) []byte {
	return appendDescriptor(dst, d.URI, d.Offset, d.Length)
}

func appendDescriptor[URI string | []byte](dst []byte, uri URI, offset, length int64) []byte {
	dst = binary.LittleEndian.AppendUint64(append(dst, descriptorVersion), descriptorMagic)
	dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(uri))), uri...)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(offset))
	return binary.LittleEndian.AppendUint64(dst, uint64(length))
}

// ParseDescriptor reads a descriptor of version 1 or 2.
func ParseDescriptor(data []byte) (Descriptor, error) {
	switch {
	case len(data) > 0 && data[0] == 1:
		data = data[1:]
	case len(data) >= 9 && data[0] == descriptorVersion && binary.LittleEndian.Uint64(data[1:]) == descriptorMagic:
		data = data[9:]
	default:
		return Descriptor{}, fault.Invalidf("not a blob descriptor of version 1 or 2")
	}
	const numbers = 4 + 8 + 8
	if len(data) < numbers || int64(binary.LittleEndian.Uint32(data)) != int64(len(data)-numbers) {
		return Descriptor{}, fault.Invalidf("blob descriptor: its size does not match the length of its URI")
	}
	tail := data[len(data)-16:]
	d := Descriptor{URI: string(data[4 : len(data)-16]), Offset: readInt(tail), Length: readInt(tail[8:])}
	if d.Offset < 0 || d.Length < -1 {
		return Descriptor{}, fault.Invalidf("blob descriptor: bad offset %d or length %d", d.Offset, d.Length)
	}
	return d, nil
}

func readInt(data []byte) int64 { return int64(binary.LittleEndian.Uint64(data)) }
