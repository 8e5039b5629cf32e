package blob

import (
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Convert appends the rows of src, of any type, to dst. The BLOBs in them, however deeply
// nested, go through leaf, which appends a value to its dst for each of its src. What lies
// under a NULL is left out. The two have one shape, but either may have another type for BLOB.
func Convert(dst, src *vector.Vector, leaf func(dst, src *vector.Vector) error) error {
	switch {
	case src.Type.Kind == types.Blob || dst.Type.Kind == types.Blob:
		return leaf(dst, src)
	case !src.Type.HasBlob() && !dst.Type.HasBlob():
		dst.Append(src)
		return nil
	}
	var to int
	for from := 0; from < src.Len; from = to {
		for to = from + 1; to < src.Len && src.IsNull(to) == src.IsNull(from); to++ {
		}
		if src.IsNull(from) {
			dst.AppendNulls(to - from)
			continue
		}
		dst.MarkValid(to - from)
		dst.Len += to - from
		first, end := childRows(src, from, to)
		if src.Type.Layout() == types.Lists {
			shift := int64(dst.Children[0].Len - first)
			for _, offset := range src.Offsets[from+1 : to+1] {
				dst.Offsets = append(dst.Offsets, offset+shift)
			}
		}
		for i, child := range src.Children {
			if err := Convert(dst.Children[i], child.Slice(first, end), leaf); err != nil {
				return err
			}
		}
	}
	return nil
}

// childRows returns where the rows [from, to) of a nested vector lie in its children.
func childRows(v *vector.Vector, from, to int) (first, end int) {
	if v.Type.Layout() == types.Lists {
		return int(v.Offsets[from]), int(v.Offsets[to])
	}
	return from, to
}

// RowPayloadSize is the number of bytes that the BLOBs in a row of any type stand for.
func RowPayloadSize(v *vector.Vector, row int) (size int64) {
	switch {
	case v.IsNull(row):
		return 0
	case v.Type.Kind == types.Blob:
		return PayloadSize(v.Bytes(row))
	}
	from, to := childRows(v, row, row+1)
	for _, child := range v.Children {
		if child.Type.HasBlob() {
			for i := from; i < to; i++ {
				size += RowPayloadSize(child, i)
			}
		}
	}
	return size
}

// AsBytes returns t with BYTES for each BLOB in it.
func AsBytes(t *types.Type) *types.Type {
	return t.Replace(func(t *types.Type) *types.Type {
		if t.Kind == types.Blob {
			return types.BytesType.WithNotNull(t.NotNull)
		}
		return t
	})
}
