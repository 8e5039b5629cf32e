package expr

import (
	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var blobFunctions = []function{{
	name: "blob_descriptor", doc: "blob_descriptor(blob): Paimon's descriptor of a stored BLOB, as BYTES", blobs: true,
	bind: signature(types.BytesType, stateless(func(out *vector.Vector, args []*vector.Vector, _ int) error {
		return blob.Describe(out, args[0])
	}), types.BlobType),
}}

var blobLength = stateless(func(out *vector.Vector, args []*vector.Vector, n int) error {
	sizes := vector.Extend[int64](out, n)
	for i := range sizes {
		sizes[i] = blob.PayloadSize(args[0].Bytes(i))
	}
	return nil
})

// toBlob casts text or bytes to a BLOB that holds them as its payload.
func toBlob(name string, lookup castLookup, e Expr) (_ Expr, err error) {
	if !e.Type().IsBinary() {
		if e, err = convert(name, lookup, e, types.BytesType); err != nil {
			return nil, err
		}
	}
	wrap := stateless(func(out *vector.Vector, args []*vector.Vector, n int) error {
		for i := range n {
			blob.AppendInline(out, args[0].Bytes(i))
		}
		return nil
	})
	return (&Call{Name: name, Args: []Expr{e}}).returning(types.BlobType, wrap)
}
