package expr

import (
	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var blobURLFunction = function{
	name: "blob_url", doc: "blob_url(blob): an expiring HTTP URL of a stored BLOB", blobs: true, bind: bindBlobURL(nil),
}

// bindBlobURL fails only at the first row if it cannot make URLs, so that any server can describe a view.
func bindBlobURL(urlOf func(blob.Descriptor) string) binder {
	return signature(types.StringType, stateless(func(out *vector.Vector, args []*vector.Vector, n int) error {
		if urlOf == nil {
			return fault.Invalidf("blob_url needs a server with an HTTP address: start it with --http, " +
				"and with --http-url if that listens on every address")
		}
		for i := range n {
			d, isStored := blob.DescriptorOf(args[0].Bytes(i))
			switch {
			case args[0].IsNull(i):
				out.AppendNulls(1)
			case !isStored:
				return fault.Invalidf("a BLOB that is not stored in a table has no URL")
			default:
				out.AppendBytes([]byte(urlOf(d)))
			}
		}
		return nil
	}), types.BlobType)
}
