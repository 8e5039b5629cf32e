package orc

import (
	"encoding/binary"
	"sync"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/codec"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// padding is the spare capacity after every chunk, which lets loops load whole
	// words without testing for the end.
	padding         = codec.Slack
	readAhead       = 128 << 10 // the least that is read from the file at once
	chunkHeaderSize = 3
)

var (
	errShortStream = fault.Corruptf("a stream ends before its values do")
	errLongVarint  = fault.Corruptf("an integer is too long")

	streamPool = sync.Pool{New: func() any { return new(stream) }}
	chunkPool  = sync.Pool{New: func() any { return new([]byte) }}
)

func resizePadded(buffer *[]byte, n int) []byte { return vector.Resize(buffer, n+padding)[:n] }

// session is what the decoders of one column share.
type session struct {
	file    *File
	cache   *cache.Cache // for chunks and dictionaries
	err     error        // the first failure
	streams []*stream
}

func (s *session) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *session) newStream() *stream {
	in := streamPool.Get().(*stream)
	in.session, s.streams = s, append(s.streams, in)
	return in
}

func (s *session) close() {
	for _, in := range s.streams {
		in.open(span{})
		in.session = nil
		streamPool.Put(in)
	}
	s.streams = nil
}

// stream reads the bytes of one stream, a chunk at a time.
type stream struct {
	*session
	place       span
	chunk, data []byte // the current chunk, and what is unread of it
	at, next    int64  // the offsets in the file of that chunk and of the next

	window       []byte // stored bytes, read ahead
	windowAt     int64
	plain, spill []byte // hold a decompressed chunk, and bytes that straddle two
	numbers      []int64
}

func (s *stream) open(place span) {
	s.place, s.chunk, s.data, s.at, s.next = place, nil, nil, -1, place.offset
	s.window, s.windowAt = s.window[:0], 0
}

// stored returns n bytes of the file, valid until the next call.
func (s *stream) stored(offset int64, n int) ([]byte, error) {
	if offset+int64(n) > s.place.end() {
		return nil, errShortStream
	}
	var kept []byte
	if skip := offset - s.windowAt; skip >= 0 && skip <= int64(len(s.window)) {
		if kept = s.window[skip:]; len(kept) >= n {
			return kept[:n], nil
		}
	}
	size := int(min(int64(max(n+chunkHeaderSize, readAhead)), s.place.end()-offset))
	s.window, s.windowAt = resizePadded(&s.window, size), offset
	have := copy(s.window, kept)
	return s.window[:n], s.file.in.Fill(s.window[have:], offset+int64(have))
}

// advance makes the next chunk the current one, and reports whether it could.
func (s *stream) advance() bool {
	s.at, s.chunk, s.data = s.next, nil, nil
	if s.err != nil {
		return false
	}
	var err error
	if s.file.decoder == nil {
		size := max(1, min(readAhead, s.place.end()-s.at))
		s.chunk, err = s.stored(s.at, int(size))
		s.next += size
	} else {
		s.chunk, s.next, err = s.loadChunk()
	}
	if s.fail(err); err != nil {
		s.chunk = nil
	}
	s.data = s.chunk
	return err == nil
}

type cachedChunk struct {
	data []byte
	end  int64
}

func (s *stream) loadChunk() (data []byte, end int64, err error) {
	if s.cache == nil || s.at >= s.place.end() {
		return s.readChunk()
	}
	key := s.file.chunkKey(s.at)
	chunk, err := cache.Load(s.cache, key, func() (cachedChunk, int64, error) {
		data, end, err := s.readChunk()
		data = append(make([]byte, 0, len(data)+padding), data...)
		return cachedChunk{data, end}, int64(cap(data)), err
	})
	return chunk.data, chunk.end, err
}

func (s *stream) readChunk() (data []byte, end int64, err error) {
	header, err := s.stored(s.at, chunkHeaderSize)
	if err != nil {
		return nil, 0, err
	}
	size, isPlain := int(header[0])>>1|int(header[1])<<7|int(header[2])<<15, header[0]&1 != 0
	end = s.at + chunkHeaderSize + int64(size)
	if data, err = s.stored(s.at+chunkHeaderSize, size); err != nil || isPlain {
		return data, end, err
	}
	// A chunk does not record its size. Only a stream that fills most of a buffer of
	// the largest size keeps it, so that many small columns take little memory.
	buffer := chunkPool.Get().(*[]byte)
	defer chunkPool.Put(buffer)
	if size, err = s.file.decoder(resizePadded(buffer, s.file.chunkSize), data); err != nil {
		return nil, 0, fault.Corruptf("the chunk at offset %d does not decompress: %w", s.at, err)
	}
	if size > s.file.chunkSize/2 {
		s.plain, *buffer = *buffer, s.plain
	} else {
		copy(resizePadded(&s.plain, size), *buffer)
	}
	return s.plain[:size], end, nil
}

func (s *stream) seek(p *positions) {
	at, within := s.place.offset+p.next(), int64(0)
	if s.file.decoder != nil {
		within = p.next()
	} else if at >= s.at && at < s.at+int64(len(s.chunk)) {
		at, within = s.at, at-s.at
	}
	if at != s.at {
		s.at, s.chunk, s.next = -1, nil, at
	}
	s.data = s.chunk
	s.skip(within)
}

// some consumes at most n bytes, and none only after a failure or if n is 0.
func (s *stream) some(n int64) []byte {
	for len(s.data) == 0 && n > 0 && s.advance() {
	}
	part := s.data[:min(n, int64(len(s.data)))]
	s.data = s.data[len(part):]
	return part
}

func (s *stream) skip(n int64) {
	for n > 0 && s.err == nil {
		n -= int64(len(s.some(n)))
	}
}

func (s *stream) read(dst []byte) {
	for len(dst) > 0 && s.err == nil {
		dst = dst[copy(dst, s.some(int64(len(dst)))):]
	}
}

// appendTo consumes n bytes, and grows *dst only as they arrive.
func (s *stream) appendTo(dst *[]byte, n int64) {
	for n > 0 && s.err == nil {
		part := s.some(n)
		n -= int64(copy(vector.Grow(dst, len(part)), part))
	}
}

// take consumes n bytes, which are padded and valid until the next call.
func (s *stream) take(n int) []byte {
	if n > 0 && n <= len(s.data) {
		part := s.data[:n]
		s.data = s.data[n:]
		return part
	}
	joined := resizePadded(&s.spill, n)
	s.read(joined)
	return joined
}

func (s *stream) byte() (b byte) {
	if len(s.data) == 0 {
		return s.take(1)[0]
	}
	b, s.data = s.data[0], s.data[1:]
	return b
}

func (s *stream) uvarint() (value uint64) {
	if value, n := binary.Uvarint(s.data); n > 0 {
		s.data = s.data[n:]
		return value
	}
	for shift := 0; shift < 64; shift += 7 {
		b := s.byte()
		if value |= uint64(b&0x7f) << shift; b < 0x80 {
			return value
		}
	}
	s.fail(errLongVarint)
	return 0
}

// scratch returns n numbers for the stream's decoder to fill. They are pooled with it.
func (s *stream) scratch(n int) []int64 { return vector.Resize(&s.numbers, n) }
