package parquet

import "github.com/parquet-go/parquet-go/format"

// Prime has the Thrift library build its decoders, which it otherwise does during the first read.
func Prime() {
	for _, into := range []any{new(format.FileMetaData), new(format.PageHeader), new(format.ColumnIndex), new(format.OffsetIndex)} {
		_, _ = decodeThrift([]byte{0}, into) // an empty structure, which lacks what is required
	}
}
