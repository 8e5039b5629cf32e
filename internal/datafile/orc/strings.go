package orc

import (
	"bytes"
	"math"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// texts reads text and bytes: lengths and their data, or codes into the stripe's dictionary.
type texts struct {
	to       *types.Type
	data     *stream
	numbers  *intRuns // the lengths or the codes
	isPadded bool     // CHAR, whose trailing spaces Java drops as it reads
	isNested bool     // so it cannot keep a dictionary

	dictionary *vector.Vector // nil in a stripe without one
	codes      vector.Vector
}

func (t *texts) open(_ *stripe, c *stripeColumn) {
	if !c.isDictionary {
		t.dictionary = nil
		t.data.open(c.streams[streamData])
		t.numbers.open(c, streamLength)
		return
	}
	key := cache.Key{Kind: "orc dictionary", File: t.data.file.in.Path, Part: c.streams[streamLength].offset}
	shared := t.data.cache
	if c.streams[streamLength].length == 0 { // its offset is not its own
		shared = nil
	}
	t.dictionary, _ = cache.Load(shared, key, func() (*vector.Vector, int64, error) {
		dictionary := t.readDictionary(c)
		return dictionary, int64(cap(dictionary.Data) + 8*cap(dictionary.Offsets)), t.data.err
	})
	t.numbers.open(c, streamData)
}

func (t *texts) readDictionary(c *stripeColumn) *vector.Vector {
	t.data.open(c.streams[streamDictionary])
	t.numbers.open(c, streamLength)
	dictionary := vector.New(t.to)
	for left := min(c.dictionarySize, math.MaxInt32); left > 0 && t.data.err == nil; left -= vector.BatchRows {
		n := int(min(left, vector.BatchRows))
		t.readDirect(dictionary, slots{n: n, count: n})
	}
	if dictionary.Len == 0 { // for the code of a NULL to name
		dictionary.AppendBytes(nil)
	}
	return dictionary
}

func (t *texts) seek(p *positions) {
	if t.dictionary == nil {
		t.data.seek(p)
	}
	t.numbers.seek(p)
}

func (t *texts) skip(count int) {
	if t.dictionary != nil {
		t.numbers.skip(int64(count))
	} else {
		t.data.skip(t.numbers.sumLengths(count))
	}
}

func (t *texts) read(dst *vector.Vector, s slots) {
	switch {
	case t.dictionary == nil:
		t.readDirect(dst, s)
	case !t.isNested:
		dst.Dict = t.dictionary
		readFixed(dst, s, t.readCodes)
	default:
		t.codes.Len, t.codes.Data = 0, t.codes.Data[:0]
		if readFixed(&t.codes, s, t.readCodes); t.data.err == nil {
			valid := dst.Valid // it has these slots already
			dst.Valid = nil
			dst.AppendRows(t.dictionary, vector.Values[int32](&t.codes))
			dst.Valid = valid
		}
	}
}

func (t *texts) readCodes(codes []int32) {
	last, outside := int64(t.dictionary.Len-1), int64(0)
	for i, code := range t.numbers.next(len(codes))[:len(codes)] {
		codes[i] = int32(code)
		outside |= code | (last - code)
	}
	if outside < 0 {
		t.data.fail(fault.Corruptf("a code lies outside its dictionary"))
	}
}

func (t *texts) readDirect(dst *vector.Vector, s slots) {
	first := dst.Len
	if s.picks == nil {
		t.data.appendTo(&dst.Data, t.numbers.appendOffsets(dst, s))
	} else {
		t.readPicked(dst, s)
	}
	if t.isPadded && t.data.err == nil {
		trimSpaces(dst, first)
	}
}

// readPicked copies each stretch of wanted strings, and passes over the others.
func (t *texts) readPicked(dst *vector.Vector, s slots) {
	starts := t.data.scratch(s.n + 1)
	starts[0] = 0
	if t.numbers.readEnds(starts[1:], 0, s); t.data.err != nil {
		return
	}
	dst.Len += len(s.picks)
	ends, end := vector.Grow(&dst.Offsets, len(s.picks)), int64(len(dst.Data))
	var from, to int64 // the stretch that is still to be copied
	for i, pick := range s.picks {
		if starts[pick] != to {
			t.data.appendTo(&dst.Data, to-from)
			from = starts[pick]
			t.data.skip(from - to)
		}
		to = starts[pick+1]
		end += to - starts[pick]
		ends[i] = end
	}
	t.data.appendTo(&dst.Data, to-from)
	t.data.skip(starts[s.n] - to)
}

// trimSpaces drops the trailing spaces of the strings from row first on.
func trimSpaces(v *vector.Vector, first int) {
	from, end := v.Offsets[first], v.Offsets[first]
	for i := first + 1; i <= v.Len; i++ {
		end += int64(copy(v.Data[end:], bytes.TrimRight(v.Data[from:v.Offsets[i]], " ")))
		from, v.Offsets[i] = v.Offsets[i], end
	}
	v.Data = v.Data[:end]
}

// readEnds reads a length for each slot, and gives ends their running sum from start.
func (r *intRuns) readEnds(ends []int64, start int64, s slots) (total int64) {
	r.read(ends[:s.count])
	spread(ends, s)
	end, seen := start, int64(0)
	for i, length := range ends {
		seen |= length
		end += length
		ends[i] = end
	}
	if uint64(seen) > math.MaxInt32 {
		r.in.fail(fault.Corruptf("a length is negative or above 2 GiB"))
	}
	return end - start
}

// appendOffsets adds slots to a vector of strings or lists, and returns the sum of their lengths.
func (r *intRuns) appendOffsets(dst *vector.Vector, s slots) int64 {
	start := dst.Offsets[dst.Len]
	dst.Len += s.n
	return r.readEnds(vector.Grow(&dst.Offsets, s.n), start, s)
}

func (r *intRuns) sumLengths(count int) int64 {
	return r.readEnds(r.in.scratch(count), 0, slots{n: count, count: count})
}
