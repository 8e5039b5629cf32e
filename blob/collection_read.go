package blob

import (
	"context"
	"encoding/binary"
	"path"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// endGuess is the first read at each end of a collection. It holds most frames.
const endGuess = 256

// collectionReader reads the frame of one record. After an error its reads yield nothing.
type collectionReader struct {
	ctx        context.Context
	loader     *Loader
	record     Descriptor
	head, tail []byte
	err        error
}

// AppendCollection adds to dst, of ARRAY<BLOB> or MAP<K, BLOB>, the row whose payload is at
// record. Its values are references. After an error dst must be reset.
func (l *Loader) AppendCollection(ctx context.Context, dst *vector.Vector, record Descriptor) error {
	r := &collectionReader{ctx: ctx, loader: l, record: record}
	if sound := r.appendTo(dst); !sound && r.err == nil {
		return fault.Corruptf("blob file %s: the %s at offset %d is damaged", path.Base(record.URI), dst.Type.Name(), record.Offset)
	}
	return r.err
}

// read returns the bytes [from, to) of the payload, if they can be a part of its frame.
func (r *collectionReader) read(from, to int64) (data []byte, ok bool) {
	tailStart := r.record.Length - int64(len(r.tail))
	switch {
	case r.err != nil || from < 0 || from > to || to > r.record.Length || to-from > maxFrameSize:
		return nil, false
	case to <= int64(len(r.head)):
		return r.head[from:to], true
	case from >= tailStart:
		return r.tail[from-tailStart : to-tailStart], true
	}
	data, r.err = r.loader.readRange(r.ctx, Descriptor{r.record.URI, r.record.Offset + from, to - from})
	return data, r.err == nil
}

// lengths returns those of the keys, if t has any, and of the values, and where the values end.
func (r *collectionReader) lengths(t *types.Type) (lengths [][]int64, end int64, ok bool) {
	size := r.record.Length
	r.head, _ = r.read(0, min(size, endGuess))
	r.tail, _ = r.read(max(0, size-endGuess), size)
	end = size - 4*int64(len(t.Fields))
	sizes, ok := r.read(end, size)
	if !ok || end < collectionHead || binary.LittleEndian.Uint32(r.head) != magicOf(t) || r.head[4] != collectionVersion {
		return nil, 0, false
	}
	lengths = make([][]int64, len(t.Fields))
	for i := len(lengths) - 1; i >= 0; i-- {
		start := end - int64(binary.LittleEndian.Uint32(sizes[4*i:]))
		index, ok := r.read(start, end)
		var err error
		lengths[i], err = decodeDeltas(index)
		if !ok || err != nil || int64(len(lengths[i])) != int64(binary.LittleEndian.Uint32(r.head[5:])) {
			return nil, 0, false
		}
		end = start
	}
	return lengths, end, true
}

func (r *collectionReader) appendTo(dst *vector.Vector) bool {
	lengths, end, ok := r.lengths(dst.Type)
	if !ok {
		return false
	}
	at, referred := int64(collectionHead), false
	for c, child := range dst.Children {
		size, ok := total(lengths[c], end-at)
		if ok && child.Type.Kind == types.Blob {
			referred = r.appendValues(child, lengths[c], at)
		} else if !ok || !r.appendKeys(child, lengths[c], at, size) {
			return false
		}
		at += size
	}
	dst.MarkValid(1)
	dst.Len++
	dst.Offsets = append(dst.Offsets, int64(dst.Children[0].Len))
	if at == end && !referred { // no later read of a value would check this record
		r.err = r.loader.Stream(r.ctx, Record(r.record), func([]byte) error { return nil })
	}
	return at == end
}

// total adds up lengths, and reports whether they are sound and fit in room.
func total(lengths []int64, room int64) (sum int64, ok bool) {
	for _, length := range lengths {
		if length < Null || length > room-sum {
			return 0, false
		}
		sum += max(0, length)
	}
	return sum, sum <= room
}

// appendValues reports whether any is not NULL.
func (r *collectionReader) appendValues(values *vector.Vector, lengths []int64, at int64) (referred bool) {
	for _, length := range lengths {
		if length == Null {
			values.AppendNulls(1)
			continue
		}
		AppendRange(values, Descriptor{r.record.URI, r.record.Offset + at, length})
		at, referred = at+length, true
	}
	return referred
}

func (r *collectionReader) appendKeys(keys *vector.Vector, lengths []int64, at, size int64) bool {
	data, ok := r.read(at, at+size)
	for i := 0; i < len(lengths) && ok; i++ {
		if lengths[i] == Null {
			keys.AppendNulls(1)
		} else {
			ok, data = readKey(keys, data[:lengths[i]]), data[lengths[i]:]
		}
	}
	return ok
}

func readKey(keys *vector.Vector, key []byte) bool {
	switch layout := keys.Type.Layout(); {
	case layout == types.Strings:
		keys.AppendBytes(key)
	case isLongDecimal(keys.Type):
		n, fits := types.Int128FromBigEndian(key)
		keys.MarkValid(1)
		vector.Extend[types.Int128](keys, 1)[0] = n
		return fits && len(key) > 0
	case len(key) != layout.Width() || layout == types.Bools && key[0] > 1:
		return false
	default:
		keys.MarkValid(1)
		keys.Len++
		copy(vector.Grow(&keys.Data, len(key)), key)
	}
	return true
}
