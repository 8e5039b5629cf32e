package blob

import (
	"encoding/binary"
	"hash/crc32"
)

// The framing of a record and of a file.
const (
	magicSize   = 4
	trailerSize = 8 + 4
	framingSize = magicSize + trailerSize
	footerSize  = 4 + 1
	fileVersion = 1
)

var recordMagic = []byte{0xcf, 0x11, 0x4e, 0x58}

// checksum is the running CRC of a record.
type checksum uint32

// emptyChecksum is that of a record whose payload has not begun.
var emptyChecksum = checksum(crc32.ChecksumIEEE(recordMagic))

func (c checksum) add(data []byte) checksum {
	return checksum(crc32.Update(uint32(c), crc32.IEEETable, data))
}

// appendTrailer adds the bytes that follow a payload of the given length, of
// which c has seen all.
func (c checksum) appendTrailer(dst []byte, length int64) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(length+framingSize))
	return binary.LittleEndian.AppendUint32(dst, uint32(c.add(dst[len(dst)-8:])))
}
