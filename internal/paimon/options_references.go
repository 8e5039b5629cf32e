package paimon

// What becomes of a BLOB whose source cannot be read.
const (
	blobNullOnMissingFileOption  = "blob-write-null-on-missing-file"
	BlobNullOnFetchFailureOption = "blob-write-null-on-fetch-failure"
)

// BlobNullOnMissingFile reports whether a reference to a file that does not exist is written as NULL.
func (o Options) BlobNullOnMissingFile() bool { return o.isTrue(blobNullOnMissingFileOption) }

// BlobNullOnFetchFailure reports whether a reference that fails otherwise is to be written as NULL.
func (o Options) BlobNullOnFetchFailure() bool { return o.isTrue(BlobNullOnFetchFailureOption) }
