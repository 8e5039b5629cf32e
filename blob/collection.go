package blob

import (
	"bytes"
	"context"
	"encoding/binary"
	"path"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// A row of ARRAY<BLOB> or MAP<K, BLOB> is one record, with this payload:
//
//	array = magic(4) version(1) count(4) values valueIndex valueIndexSize(4)
//	map   = magic(4) version(1) count(4) keys values keyIndex valueIndex keyIndexSize(4) valueIndexSize(4)
const (
	arrayMagic        = 1094861634
	mapMagic          = 1296188226
	collectionVersion = 1
	collectionHead    = 4 + 1 + 4
	// maxFrameSize bounds all of a collection but its values.
	maxFrameSize = 64 << 20
)

// frame is what surrounds the values in a collection's payload.
type frame struct {
	head, tail []byte
	values     int64 // their bytes
}

func (f frame) size() int64 { return int64(len(f.head)+len(f.tail)) + f.values }

func magicOf(t *types.Type) uint32 {
	if t.Kind == types.Map {
		return mapMagic
	}
	return arrayMagic
}

// elementsOf returns the BLOBs of a collection's row.
func elementsOf(v *vector.Vector, row int) *vector.Vector {
	return v.Children[len(v.Children)-1].Slice(childRows(v, row, row+1))
}

func frameOf(v *vector.Vector, row int) (f frame) {
	from, to := childRows(v, row, row+1)
	f.head = append(binary.LittleEndian.AppendUint32(nil, magicOf(v.Type)), collectionVersion)
	f.head = binary.LittleEndian.AppendUint32(f.head, uint32(to-from))
	var sizes []byte
	for _, child := range v.Children {
		var index deltas
		for i := from; i < to; i++ {
			switch before := len(f.head); {
			case child.IsNull(i):
				index.add(Null)
			case child.Type.Kind == types.Blob:
				index.add(PayloadSize(child.Bytes(i)))
				f.values += index.last
			default:
				f.head = appendKey(f.head, child, i)
				index.add(int64(len(f.head) - before))
			}
		}
		f.tail = append(f.tail, index.data...)
		sizes = binary.LittleEndian.AppendUint32(sizes, uint32(len(index.data)))
	}
	f.tail = append(f.tail, sizes...)
	return f
}

func appendKey(dst []byte, keys *vector.Vector, row int) []byte {
	switch layout := keys.Type.Layout(); {
	case layout == types.Strings:
		return append(dst, keys.Bytes(row)...)
	case isLongDecimal(keys.Type):
		full := types.Int128ToBigEndian(vector.Values[types.Int128](keys)[row])
		least := full[:]
		for len(least) > 1 && int8(least[0]) == int8(least[1])>>7 {
			least = least[1:]
		}
		return append(dst, least...)
	default:
		return append(dst, keys.Data[row*layout.Width():][:layout.Width()]...)
	}
}

func isLongDecimal(t *types.Type) bool {
	return t.Kind == types.Decimal && t.Precision > types.MaxShortDecimal
}

// writeCollection writes the payload of a collection's row, and returns its checksum and size.
func (w *Writer) writeCollection(ctx context.Context, v *vector.Vector, row int) (checksum, int64, error) {
	f, sum := frameOf(v, row), emptyChecksum
	if f.size()-f.values > maxFrameSize {
		return 0, 0, fault.New(fault.Limit, "the keys and lengths of a collection of BLOBs exceed %d MiB", maxFrameSize>>20)
	}
	write := func(piece []byte) error {
		sum = sum.add(piece)
		return w.write(piece)
	}
	err := write(f.head)
	elements := elementsOf(v, row)
	for i := 0; i < elements.Len && err == nil; i++ {
		if !elements.IsNull(i) {
			err = w.loader.Stream(ctx, elements.Bytes(i), write)
		}
	}
	if err == nil {
		err = write(f.tail)
	}
	if start, ok := runOf(elements); ok && err == nil {
		err = w.loader.verifyCollection(ctx, start, f, sum)
	}
	return sum, f.size(), err
}

// LoadNested is Load for a vector of any type. A collection that is a whole record is checked.
func (l *Loader) LoadNested(ctx context.Context, dst, src *vector.Vector) error {
	first := dst.Len
	err := Convert(dst, src, func(dst, src *vector.Vector) error { return l.Load(ctx, dst, src) })
	if err != nil || src.Type.Kind == types.Blob {
		return err
	}
	return l.verifyLoaded(ctx, dst.Slice(first, dst.Len), src)
}

func (l *Loader) verifyLoaded(ctx context.Context, loaded, src *vector.Vector) (err error) {
	if !src.Type.IsNested() || !src.Type.HasBlob() {
		return nil
	}
	for row := 0; row < src.Len && err == nil; row++ {
		if src.IsNull(row) {
			continue
		}
		if !src.Type.IsBlobCollection() {
			for i := 0; i < len(src.Children) && err == nil; i++ {
				err = l.verifyLoaded(ctx, loaded.Children[i].Slice(childRows(loaded, row, row+1)),
					src.Children[i].Slice(childRows(src, row, row+1)))
			}
		} else if start, ok := runOf(elementsOf(src, row)); ok {
			f, payloads := frameOf(src, row), elementsOf(loaded, row)
			sum := emptyChecksum.add(f.head).add(payloads.Data[payloads.Offsets[0]:payloads.Offsets[payloads.Len]])
			err = l.verifyCollection(ctx, start, f, sum.add(f.tail))
		}
	}
	return err
}

// runOf returns the first of some values, if they lie end to end in one file as a record's elements do.
func runOf(elements *vector.Vector) (first reference, ok bool) {
	var end int64
	for i := range elements.Len {
		if elements.IsNull(i) {
			continue
		}
		ref, isReference := asReference(elements.Bytes(i))
		if !isReference || IsRecord(elements.Bytes(i)) || ok && (ref.offset != end || !bytes.Equal(ref.uri, first.uri)) {
			return first, false
		}
		if end = ref.offset + ref.length; !ok {
			first, ok = ref, true
		}
	}
	return first, ok
}

// verifyCollection checks the sum of a collection whose values lie from start on. They are a
// whole record, and not a statement's choice of elements, if the file has f around them.
func (l *Loader) verifyCollection(ctx context.Context, start reference, f frame, sum checksum) error {
	uri, end := string(start.uri), start.offset+f.values
	after, err := l.readRange(ctx, Descriptor{uri, end, int64(len(f.tail)) + trailerSize})
	if err == nil {
		trailer, framed := bytes.CutPrefix(after, f.tail)
		if !framed || bytes.Equal(trailer, sum.appendTrailer(nil, f.size())) {
			return nil
		}
		var before []byte
		offset := start.offset - int64(len(f.head))
		if before, err = l.readRange(ctx, Descriptor{uri, offset, int64(len(f.head))}); bytes.Equal(before, f.head) {
			return fault.Corruptf("blob file %s: the value at offset %d fails its checksum", path.Base(uri), offset)
		}
	}
	if fault.KindOf(err) == fault.Corrupt { // the file has no room for that frame
		return nil
	}
	return err
}

func (l *Loader) readRange(ctx context.Context, d Descriptor) (data []byte, err error) {
	err = l.Stream(ctx, Range(d), func(piece []byte) error {
		data = append(data, piece...)
		return nil
	})
	return data, err
}
