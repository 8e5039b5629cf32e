package vector

import (
	"slices"

	"github.com/flightd/flightd/internal/types"
)

// GrowValid makes room in Valid for n rows that are about to be added, and
// returns their slots.
func (v *Vector) GrowValid(n int) []bool {
	if !v.HasNulls() {
		Fill(Grow(&v.Valid, v.Len), true)
	}
	return Grow(&v.Valid, n)
}

// MarkValid records that the n rows about to be added are not NULL.
func (v *Vector) MarkValid(n int) {
	if v.HasNulls() {
		Fill(Grow(&v.Valid, n), true)
	}
}

// Append adds all rows of src to v, which has no dictionary.
func (v *Vector) Append(src *Vector) { v.AppendRange(src, 0, src.Len) }

// AppendRange adds rows [from, to) of src to v, which has no dictionary.
func (v *Vector) AppendRange(src *Vector, from, to int) {
	n := to - from
	if n == 0 {
		return
	}
	if src.HasNulls() {
		copy(v.GrowValid(n), src.Valid[from:to])
	} else {
		v.MarkValid(n)
	}
	v.Len += n
	switch layout := v.Type.Layout(); {
	case src.Dict != nil:
		v.gatherStrings(src.Dict, As[int32](src.Data)[from:to])
	case layout == types.Strings:
		v.appendOffsets(src.Offsets[from : to+1])
		data := src.Data[src.Offsets[from]:src.Offsets[to]]
		copy(Grow(&v.Data, len(data)), data)
	case layout == types.Lists:
		v.appendOffsets(src.Offsets[from : to+1])
		from, to = int(src.Offsets[from]), int(src.Offsets[to])
	default:
		w := layout.Width()
		copy(Grow(&v.Data, n*w), src.Data[from*w:to*w])
	}
	for i, child := range v.Children {
		child.AppendRange(src.Children[i], from, to)
	}
}

func (v *Vector) appendOffsets(offsets []int64) {
	shift := v.Offsets[len(v.Offsets)-1] - offsets[0]
	offsets = offsets[1:]
	out := Grow(&v.Offsets, len(offsets))[:len(offsets)]
	for i, offset := range offsets {
		out[i] = offset + shift
	}
}

// AppendRows adds the given rows of src to v, which has no dictionary.
func (v *Vector) AppendRows(src *Vector, rows []int32) {
	v.gatherValid(src, rows)
	v.Len += len(rows)
	switch layout := v.Type.Layout(); {
	case src.Dict != nil:
		var buffer [512]int32
		for part := range slices.Chunk(rows, len(buffer)) {
			Gather(buffer[:], As[int32](src.Data), part)
			v.gatherStrings(src.Dict, buffer[:len(part)])
		}
	case layout == types.Strings:
		v.gatherStrings(src, rows)
	case layout == types.Lists:
		for _, row := range rows {
			v.appendOffsets(src.Offsets[row : row+2])
			for i, child := range v.Children {
				child.AppendRange(src.Children[i], int(src.Offsets[row]), int(src.Offsets[row+1]))
			}
		}
	case layout == types.Structs:
		for i, child := range v.Children {
			child.AppendRows(src.Children[i], rows)
		}
	default:
		GatherWidth(Grow(&v.Data, len(rows)*layout.Width()), src.Data, rows, layout.Width())
	}
}

// Take makes v the given rows of src, and keeps src's dictionary.
func (v *Vector) Take(src *Vector, rows []int32) {
	v.Reset()
	if src.Dict == nil {
		v.AppendRows(src, rows)
		return
	}
	v.gatherValid(src, rows)
	v.Dict = src.Dict
	Gather(Extend[int32](v, len(rows)), As[int32](src.Data), rows)
}

// Flat returns v if it has no dictionary, else its plain values in scratch.
func (v *Vector) Flat(scratch *Vector) *Vector {
	if v.Dict == nil {
		return v
	}
	scratch.Reset()
	scratch.Append(v)
	return scratch
}

func (v *Vector) gatherValid(src *Vector, rows []int32) {
	if src.HasNulls() {
		Gather(v.GrowValid(len(rows)), src.Valid, rows)
	} else {
		v.MarkValid(len(rows))
	}
}

// GatherWidth is Gather over values of width bytes.
func GatherWidth(dst, src []byte, rows []int32, width int) {
	switch width {
	case 1:
		Gather(dst, src, rows)
	case 2:
		Gather(As[int16](dst), As[int16](src), rows)
	case 4:
		Gather(As[int32](dst), As[int32](src), rows)
	case 8:
		Gather(As[int64](dst), As[int64](src), rows)
	default:
		for i, row := range rows {
			copy(dst[i*width:(i+1)*width], src[int(row)*width:])
		}
	}
}

func (v *Vector) gatherStrings(src *Vector, rows []int32) {
	from := src.Offsets
	ends := Grow(&v.Offsets, len(rows))[:len(rows)]
	at := int64(len(v.Data))
	end := at
	for i, row := range rows {
		end += from[row+1] - from[row]
		ends[i] = end
	}
	Grow(&v.Data, int(end-at))
	dst, data := v.Data, src.Data
	for i, row := range rows {
		CopyString(dst[at:], data[from[row]:], int(ends[i]-at))
		at = ends[i]
	}
}

// CopyString copies n bytes, and may overwrite more of dst: one fixed-size move
// is several times faster than a call for a short string.
func CopyString(dst, src []byte, n int) {
	if n <= 16 && len(dst) >= 16 && len(src) >= 16 {
		*(*[16]byte)(dst) = *(*[16]byte)(src)
		return
	}
	copy(dst[:n], src)
}

// AppendNulls adds n NULLs.
func (v *Vector) AppendNulls(n int) {
	if n == 0 {
		return
	}
	clear(v.GrowValid(n))
	v.Len += n
	switch layout := v.Type.Layout(); layout {
	case types.Strings, types.Lists:
		last := v.Offsets[len(v.Offsets)-1]
		Fill(Grow(&v.Offsets, n), last)
	case types.Structs:
		for _, child := range v.Children {
			child.AppendNulls(n)
		}
	default:
		clear(Grow(&v.Data, n*layout.Width()))
	}
}

// AppendBytes adds one value to a vector of the layout Strings.
func (v *Vector) AppendBytes(value []byte) {
	copy(v.ExtendBytes(len(value)), value)
}

// ExtendBytes adds one value of n bytes to a vector of the layout Strings, and
// returns them for the caller to fill.
func (v *Vector) ExtendBytes(n int) []byte {
	v.MarkValid(1)
	v.Len++
	value := Grow(&v.Data, n)
	v.Offsets = append(v.Offsets, int64(len(v.Data)))
	return value
}
