package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// With fewer picks than one in sparse, values are picked first and decoded after.
const sparse = 8

// values reads the non-null values of one page.
type values struct {
	conversion
	page       *page
	plain      []byte         // what is left of a PLAIN page
	codes      rleDecoder     // or of a page of codes
	dictionary *vector.Vector // set only with codes
	keepsCodes bool           // of numbers too
	spare      *vector.Vector
	*scratch
}

// scratch is what reading values needs for the length of one call.
type scratch struct {
	ranks, decoded, picked, shifted []int32
	converted                       []byte
	flags, valid                    []bool
}

func (v *values) start(p *page, c *chunk) error {
	v.page, v.plain, v.dictionary = p, p.values, nil
	if !p.isCoded || len(p.values) == 0 {
		return nil
	}
	if p.values[0] > 32 {
		return fault.Corruptf("dictionary codes of %d bits", p.values[0])
	}
	v.codes = rleDecoder{data: p.values[1:], width: uint(p.values[0])}
	err := c.loadDictionary()
	v.dictionary = c.dictionary
	return err
}

func (v *values) skip(count int) (err error) {
	switch {
	case v.dictionary != nil:
		if len(v.codes.data) == len(v.page.values)-1 {
			skipped, _ := v.codes.leap(&v.page.marks.codes, v.page.count, count)
			count -= skipped
		}
		return v.codes.skip(count)
	case v.width > 0:
		_, err = v.take(count)
		return err
	}
	if len(v.plain) == len(v.page.values) {
		var skipped int
		v.plain, skipped = v.page.leapStrings(count)
		count -= skipped
	}
	for ; count > 0 && err == nil; count-- {
		_, v.plain, err = cutSized(v.plain)
	}
	return err
}

// take consumes count values of a fixed width.
func (v *values) take(count int) ([]byte, error) {
	if count*v.width > len(v.plain) {
		return nil, errShortPage
	}
	taken := v.plain[:count*v.width]
	v.plain = v.plain[len(taken):]
	return taken, nil
}

// read consumes the values of n slots, of which valid (nil for all) says which
// are not NULL. It adds to dst the slots that picks lists (nil for all).
func (v *values) read(dst *vector.Vector, n int, valid []bool, picks []int32) error {
	count, slots := n, n
	if picks != nil {
		slots = len(picks)
	}
	if valid != nil {
		count = countTrue(valid)
	}
	if count == n {
		valid = nil
	}
	if count == 0 {
		v.flatten(dst)
		dst.AppendNulls(slots)
		return nil
	}
	switch {
	case valid == nil:
		dst.MarkValid(slots)
	case picks == nil && n-count < n/16:
		copy(dst.GrowValid(n), valid)
		err := v.readValues(dst, count, nil, nil)
		if err == nil {
			v.openGaps(dst, valid, count)
		}
		return err
	default:
		// From here on, picks and valid speak of the output: a slot takes its own
		// value or, if it is NULL, a neighbour's.
		ranks := vector.Resize(&v.ranks, n)
		vector.Ranks(ranks, valid, int32(count-1))
		if picks != nil {
			vector.Gather(vector.Resize(&v.flags, slots), valid, picks)
			vector.Gather(ranks, ranks, picks)
			valid = v.flags
		}
		picks = ranks[:slots]
		copy(dst.GrowValid(slots), valid)
	}
	return v.readValues(dst, count, picks, valid)
}

func (v *values) readValues(dst *vector.Vector, count int, picks []int32, valid []bool) error {
	if v.dictionary != nil {
		return v.readCoded(dst, count, picks)
	}
	return v.readPlain(dst, count, picks, valid)
}

// openGaps moves dst's last count values apart to make slots for a few NULLs.
func (v *values) openGaps(dst *vector.Vector, valid []bool, count int) {
	gaps, flags := v.ranks[:0], vector.AsBytes(valid)
	for at := 0; len(gaps) < len(valid)-count; at++ {
		at += bytes.IndexByte(flags[at:], 0)
		gaps = append(gaps, int32(at))
	}
	v.ranks = gaps
	dst.Len += len(gaps)
	var slots []byte
	width, isOffsets := dst.Type.Layout().Width(), false
	switch {
	case dst.Dict != nil:
		width = 4
		fallthrough
	case width > 0:
		vector.Grow(&dst.Data, len(gaps)*width)
		slots = dst.Data[len(dst.Data)-len(valid)*width:]
	default:
		vector.Grow(&dst.Offsets, len(gaps))
		slots, width, isOffsets = vector.AsBytes(dst.Offsets[len(dst.Offsets)-len(valid):]), 8, true
	}
	end := len(valid)
	for before, gap := range slices.Backward(gaps) {
		at := int(gap)
		copy(slots[(at+1)*width:end*width], slots[(at-before)*width:])
		if clear(slots[at*width : (at+1)*width]); isOffsets { // it ends where the value before it does
			first := len(dst.Offsets) - len(valid)
			dst.Offsets[first+at] = dst.Offsets[first+at-before-1]
		}
		end = at
	}
}

// flatten drops dst's dictionary, before values that are not in it are added.
// It leaves Valid, which may be ahead of the values.
func (v *values) flatten(dst *vector.Vector) {
	if dst.Dict == nil {
		return
	}
	if v.spare == nil {
		v.spare = vector.New(v.to)
	}
	v.spare.Reset()
	v.spare.AppendRows(dst.Dict, vector.Values[int32](dst))
	dst.Data, v.spare.Data = v.spare.Data, dst.Data
	dst.Offsets, v.spare.Offsets = v.spare.Offsets, dst.Offsets
	dst.Dict = nil
}

func (v *values) readCoded(dst *vector.Vector, count int, picks []int32) error {
	width := v.to.Layout().Width()
	if v.dictionary.Len == 1 && width == 1 && picks == nil && !v.keepsCodes { // row kinds, mostly
		vector.Fill(vector.Extend[uint8](dst, count), v.dictionary.Data[0])
		return v.codes.skip(count)
	}
	codes, err := v.readCodes(count, picks)
	if err != nil {
		return err
	}
	if !allBelow(codes, v.dictionary.Len) {
		return fault.Corruptf("a code lies outside its dictionary")
	}
	switch {
	case width > 0 && !v.keepsCodes:
		dst.Len += len(codes)
		vector.GatherWidth(vector.Grow(&dst.Data, len(codes)*width), v.dictionary.Data, codes, width)
	case dst.Len == 0 || dst.Dict == v.dictionary:
		dst.Dict = v.dictionary
		copy(vector.Extend[int32](dst, len(codes)), codes)
	default:
		v.flatten(dst)
		valid := dst.Valid
		dst.Valid = nil
		dst.AppendRows(v.dictionary, codes)
		dst.Valid = valid
	}
	return nil
}

// readCodes consumes count codes, and lends those that picks lists (nil for all).
func (v *values) readCodes(count int, picks []int32) ([]int32, error) {
	picked := vector.Resize(&v.picked, len(picks))
	if picks != nil && sparse*len(picks) < count {
		return picked, v.codes.pick(picked, picks, count)
	}
	codes := vector.Resize(&v.decoded, count)
	if err := v.codes.read(codes); err != nil || picks == nil {
		return codes, err
	}
	vector.Gather(picked, codes, picks)
	return picked, nil
}

// allBelow reports whether all codes are in [0, limit). It tests two at a time:
// a code is out of range if its top bit is set, or is after adding 2^31 - limit.
func allBelow(codes []int32, limit int) bool {
	const tops = 1<<63 | 1<<31
	bias := uint64(1<<31-limit) * (1<<32 + 1)
	var seen uint64
	for _, pair := range vector.As[uint64](vector.AsBytes(codes)) {
		seen |= pair | (pair + bias)
	}
	return seen&tops == 0 && (len(codes) == 0 || uint32(codes[len(codes)-1]) < uint32(limit))
}

func (v *values) readPlain(dst *vector.Vector, count int, picks []int32, valid []bool) error {
	if v.flatten(dst); v.width == 0 {
		if picks == nil {
			return v.readAllStrings(dst, count)
		}
		return v.readStrings(dst, count, picks, valid)
	}
	src, err := v.take(count)
	if err != nil {
		return err
	}
	width := v.to.Layout().Width()
	if picks == nil {
		dst.Len += count
		out := vector.Grow(&dst.Data, count*width)
		if v.apply != nil {
			return v.apply(out, src)
		}
		copy(out, src)
		return nil
	}
	if v.apply != nil && sparse*len(picks) < count {
		picked := vector.Resize(&v.converted, len(picks)*v.width+padding)[:len(picks)*v.width]
		vector.GatherWidth(picked, src, picks, v.width)
		dst.Len += len(picks)
		return v.apply(vector.Grow(&dst.Data, len(picks)*width), picked)
	}
	if v.apply != nil {
		err = v.apply(vector.Resize(&v.converted, count*width), src)
		src = v.converted
	}
	dst.Len += len(picks)
	vector.GatherWidth(vector.Grow(&dst.Data, len(picks)*width), src, picks, width)
	return err
}

// copyPadded copies n bytes between buffers that have padding. One fixed move is
// faster than a call.
func copyPadded(dst, src []byte, n int) {
	if n <= 48 {
		*(*[48]byte)(dst) = *(*[48]byte)(src)
	} else {
		copy(dst[:n], src)
	}
}

func (v *values) readAllStrings(dst *vector.Vector, count int) error {
	dst.Len += count
	ends, end := vector.Grow(&dst.Offsets, count), len(dst.Data)
	src, out, at, limit := v.plain[:cap(v.plain)], dst.Data[:cap(dst.Data)], 0, len(v.plain)
	for i := range ends {
		size := int(binary.LittleEndian.Uint32(src[at:]))
		if at += 4 + size; at > limit {
			return errShortPage
		}
		if end+size+padding > len(out) {
			out = slices.Grow(out[:end], max(end, size)+padding)
			out = out[:cap(out)]
		}
		copyPadded(out[end:], src[at-size:], size)
		end += size
		ends[i] = int64(end)
	}
	dst.Data, v.plain = out[:end], v.plain[at:]
	return nil
}

func (v *values) readStrings(dst *vector.Vector, count int, picks []int32, valid []bool) error {
	// Each length says where the next is, so find them all before copying any.
	starts, src := vector.Resize(&v.decoded, count+1), v.plain
	at := 0
	for i := range count {
		if at+4 > len(src) {
			return errShortPage
		}
		starts[i] = int32(at)
		at += 4 + int(binary.LittleEndian.Uint32(src[at:]))
	}
	if at > len(src) {
		return errShortPage
	}
	starts[count], v.plain, src = int32(at), src[at:], src[:cap(src)]

	dst.Len += len(picks)
	ends, end := vector.Grow(&dst.Offsets, len(picks)), len(dst.Data)
	out := slices.Grow(dst.Data, at+padding)
	out = out[:cap(out)]
	for slot, i := range picks {
		from := int(starts[i]) + 4
		size := int(starts[i+1]) - from
		if valid != nil && !valid[slot] {
			size = 0
		}
		copyPadded(out[end:], src[from:], size)
		end += size
		ends[slot] = int64(end)
	}
	dst.Data = out[:end]
	return nil
}
