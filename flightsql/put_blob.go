package flightsql

import (
	"context"
	"encoding/json"
	"io"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/flightd/flightd/blob/uploads"
	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// blobUploadName starts the path of a blob's upload, and may be followed by its size. No table has such a name.
const blobUploadName = "$upload"

func isBlobUpload(descriptor *flight.FlightDescriptor) bool {
	return descriptor.GetType() == flight.DescriptorPATH && len(descriptor.Path) > 0 && descriptor.Path[0] == blobUploadName
}

// putBlob stages the values of one binary column, end to end, as one blob, and returns its receipt.
func (s *service) putBlob(ctx context.Context, path []string, in *upload) ([]byte, error) {
	size := int64(uploads.UnknownSize)
	if len(path) > 1 {
		stated, err := strconv.ParseUint(path[1], 10, 63)
		if size = int64(stated); err != nil || len(path) > 2 {
			return nil, fault.Invalidf("only the blob's size in bytes may follow %s in a path", blobUploadName)
		}
	}
	session, err := s.newEngineSession(ctx, callSettings(ctx))
	if err != nil {
		return nil, err
	}
	receipt, err := session.Upload(ctx, size, func(out io.Writer) error {
		schema, err := in.open()
		if err != nil {
			return err
		}
		if !isOneBinaryColumn(schema) {
			return fault.Invalidf("a blob is uploaded as one binary column, whose values are its chunks")
		}
		return in.each(func(b *vector.Batch) error { return writeChunks(out, b.Columns[0]) })
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(receipt)
}

func isOneBinaryColumn(schema []arrow.Field) bool {
	fields, err := arrowconv.ImportFields(schema)
	return err == nil && len(fields) == 1 && fields[0].Type.IsBinary()
}

func writeChunks(out io.Writer, chunks *vector.Vector) error {
	for i := range chunks.Len {
		if chunks.IsNull(i) {
			return fault.Invalidf("a chunk of a blob cannot be NULL")
		}
		if _, err := out.Write(chunks.Bytes(i)); err != nil {
			return err
		}
	}
	return nil
}
