package cast

import "github.com/flightd/flightd/internal/vector"

// InlineBlobTag begins a BLOB value that holds its payload; see package blob.
const InlineBlobTag = 0

// toInlineBlob makes payloads of text or bytes, whatever they look like.
func toInlineBlob(dst, src *vector.Vector, _ []bool) {
	for i := range src.Len {
		payload := src.Bytes(i)
		value := dst.ExtendBytes(1 + len(payload))
		value[0] = InlineBlobTag
		copy(value[1:], payload)
	}
}
