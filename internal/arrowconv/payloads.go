package arrowconv

import "github.com/flightd/flightd/internal/vector"

// PayloadsBound is the most that EncodePayloads takes beside the payloads of that many rows.
func PayloadsBound(rows int) int { return 16*rows + 8 + 3*Alignment }

// EncodePayloads is Encode for a batch whose payloads are read straight into the message. Its
// columns, without NULLs, are indexes if there are any, and BLOBs of the given sizes. fill gets
// the place of all payloads.
func (e *Encoder) EncodePayloads(indexes, sizes []int64, space []byte, fill func(payloads []byte) error) (header, body []byte, err error) {
	e.body, e.nodes, e.buffers = space[:0], e.nodes[:0], e.buffers[:0]
	defer func() { e.body = nil }()
	rows := len(sizes)
	if len(indexes) > 0 {
		e.node(rows, nil)
		copy(e.buffer(8*rows), vector.AsBytes(indexes))
	}
	e.node(rows, nil)
	offsets := offsetBuffer[int64](e, rows)
	offsets[0] = 0
	for i, size := range sizes {
		offsets[i+1] = offsets[i] + size
	}
	if err := fill(e.free()[:offsets[rows]]); err != nil {
		return nil, nil, err
	}
	e.buffer(int(offsets[rows]))
	return e.finishHeader(rows, Uncompressed), e.body, nil
}

// gap is the place in a body of the strings that are not copied into it.
type gap struct {
	of       *vector.Vector
	at, size int
}

// EncodeAround is Encode without the copy of b.Movable.Data, so space may be that much shorter.
// The body is before, that Data, and after.
func (e *Encoder) EncodeAround(b *vector.Batch, space []byte) (header, before, after []byte, err error) {
	e.gap = gap{of: b.Movable}
	defer func() { e.gap = gap{} }()
	header, body, err := e.Encode(b, space)
	if err != nil {
		return nil, nil, nil, err
	}
	return header, body[:e.gap.at], body[e.gap.at+len(b.Movable.Data)%Alignment:], nil
}

// leaveGap declares a buffer of n bytes. Only its last, padded stretch takes space, which
// keeps the buffers after it aligned there.
func (e *Encoder) leaveGap(n int) {
	e.buffers = append(e.buffers, [2]int64{int64(len(e.body)), int64(n)})
	e.gap.at, e.gap.size = len(e.body), n-n%Alignment
	e.body = e.body[:len(e.body)+aligned(n%Alignment)]
	clear(e.body[e.gap.at:])
}
