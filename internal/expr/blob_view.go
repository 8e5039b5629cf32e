package expr

import (
	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// blobViewFunctions only check types: the planner, which knows the tables, makes a BlobView of the call.
var blobViewFunctions = []function{{
	name: "blob_view", doc: "blob_view('database.table', 'column', _ROW_ID): BYTES that name that BLOB, for a view field",
	bind: signature(types.BytesType, stateless(func(*vector.Vector, []*vector.Vector, int) error {
		return fault.Unsupportedf("blob_view outside a statement")
	}), types.StringType, types.StringType, types.BigIntType),
}}

// BlobView returns the bytes of views of a column, with the given row ids.
func BlobView(column blob.View, rowID Expr) (Expr, error) {
	c := &Call{Name: "blob_view", Args: []Expr{Text(column.Table), NewConstant(int64(column.FieldID), types.IntType), rowID}}
	return signature(types.BytesType, stateless(func(out *vector.Vector, args []*vector.Vector, n int) error {
		ids, view := vector.Values[int64](args[2]), column
		return appendTexts(out, n, func(dst []byte, i int) []byte {
			view.RowID = ids[i&stride(len(ids))]
			return view.Append(dst)
		})
	}), types.StringType, types.IntType, types.BigIntType)(c)
}
