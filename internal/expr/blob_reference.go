package expr

import (
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// The functions by which a statement asks to follow a client's reference.
const (
	BlobFromUpload     = "blob_from_upload"
	BlobFromDescriptor = "blob_from_descriptor"
	BlobFromPath       = "blob_from_path"
)

// referenceFunctions are bound by NewReference.
var referenceFunctions = []function{
	{name: BlobFromUpload, doc: "blob_from_upload(handle): an uploaded BLOB, for a statement that writes"},
	{name: BlobFromDescriptor, doc: "blob_from_descriptor(bytes): the BLOB that a descriptor names, for a statement that writes"},
	{
		name: BlobFromPath, aliases: []string{"path_to_descriptor"},
		doc: "blob_from_path(text): a file under a --blob-path as a BLOB, for a statement that writes",
	},
}

// ReferenceFunction returns the one of those functions that a name spells, or "".
func ReferenceFunction(name string) string {
	for _, f := range referenceFunctions {
		if f.name == name || slices.Contains(f.aliases, name) {
			return f.name
		}
	}
	return ""
}

// NewReference binds one of those functions. follow returns a BLOB value, or nil for NULL. It
// has effects, so it sees no NULL's slot and no unused entry of a dictionary, and is not folded.
func NewReference(name string, args []Expr, follow func(reference []byte) ([]byte, error)) (Expr, error) {
	param := types.StringType
	if name == BlobFromDescriptor {
		param = types.BytesType
	}
	c := &Call{Name: name, Args: slices.Clone(args), instance: lastInstance.Add(1)}
	if slices.ContainsFunc(args, hasBlob) || c.accept(param) != nil {
		return nil, errArguments(name, args, name+"("+param.Name()+")")
	}
	return c.returningForNulls(types.BlobType, byRow(func(out *vector.Vector, r row) (err error) {
		var value []byte
		if v, i := r.at(0); !v.IsNull(i) {
			value, err = follow(v.Bytes(i))
		}
		if value == nil {
			out.AppendNulls(1)
		} else {
			out.AppendBytes(value)
		}
		return err
	}))
}
