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
},
	descriptorField("blob_uri", "the file that holds a stored BLOB", types.StringType,
		func(out *vector.Vector, d blob.Descriptor) { putText(out, d.URI) }),
	descriptorField("blob_offset", "where a stored BLOB begins in its file", types.BigIntType,
		func(out *vector.Vector, d blob.Descriptor) { putFixed(out, d.Offset) }),
	descriptorField("blob_length", "the bytes that a stored BLOB takes there", types.BigIntType,
		func(out *vector.Vector, d blob.Descriptor) { putFixed(out, d.Length) }),
	blobURLFunction,
}

// descriptorField makes a function of a BLOB, or of a descriptor, which it does not follow.
func descriptorField(name, doc string, t *types.Type, put func(*vector.Vector, blob.Descriptor)) function {
	ofDescriptor := byRow(func(out *vector.Vector, r row) error {
		d, err := blob.ParseDescriptor(asBytes(r.text(0)))
		put(out, d)
		return err
	})
	ofBlob := byRow(func(out *vector.Vector, r row) error {
		if d, stored := blob.DescriptorOf(asBytes(r.text(0))); stored {
			put(out, d)
		} else {
			out.AppendNulls(1)
		}
		return nil
	})
	return function{
		name: name, doc: name + "(BLOB or descriptor): " + doc, blobs: true,
		bind: firstOf(signature(t, ofDescriptor, types.BytesType), signature(t, ofBlob, types.BlobType)),
	}
}

// blobPart is substring. It narrows a reference, and reads nothing.
var blobPart = byRow(func(out *vector.Vector, r row) error {
	value := asBytes(r.text(0))
	if len(value) == 0 { // a NULL's slot
		blob.AppendInline(out, nil)
		return nil
	}
	size := blob.PayloadSize(value)
	from, to := span(r.int(1), r.int(2), size)
	blob.AppendPart(out, value, min(from, size), min(to, size))
	return nil
})

var blobLength = stateless(func(out *vector.Vector, args []*vector.Vector, n int) error {
	sizes := vector.Extend[int64](out, n)
	for i := range sizes {
		sizes[i] = blob.PayloadSize(args[0].Bytes(i))
	}
	return nil
})
