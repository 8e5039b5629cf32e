package blob

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// A preview stands for a value that is only to be described: previewMark, the value's size in
// 8 little-endian bytes, and up to PreviewBytes of its start, which tell its media type.
const (
	previewMark  = "\x00flightd-preview"
	PreviewBytes = 512
)

// Preview appends a preview of each value of src to dst, and reads no more than they hold.
func (l *Loader) Preview(ctx context.Context, dst, src *vector.Vector) error {
	parts, heads := vector.New(types.BlobType), vector.New(types.BlobType)
	for row := range src.Len {
		if src.IsNull(row) {
			parts.AppendNulls(1)
		} else {
			AppendPart(parts, src.Bytes(row), 0, min(PayloadSize(src.Bytes(row)), PreviewBytes))
		}
	}
	if err := l.Load(ctx, heads, parts); err != nil {
		return err
	}
	var preview []byte
	for row := range src.Len {
		if src.IsNull(row) {
			dst.AppendNulls(1)
			continue
		}
		preview = binary.LittleEndian.AppendUint64(append(preview[:0], previewMark...), uint64(PayloadSize(src.Bytes(row))))
		preview = append(preview, heads.Bytes(row)...)
		dst.AppendBytes(preview)
	}
	return nil
}

// ParsePreview returns the start and the size of a value, given its preview or, as a server
// that knows no previews sends it, the value itself.
func ParsePreview(data []byte) (head []byte, size int64) {
	if rest, ok := bytes.CutPrefix(data, []byte(previewMark)); ok && len(rest) >= 8 {
		return rest[8:], readInt(rest)
	}
	return data[:min(len(data), PreviewBytes)], int64(len(data))
}
