package flightsql

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/mem"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// chunkBytes is the most payload in a message. A blob of up to that size is never cut.
	chunkBytes = 1 << 20
	// blobsPerMessage keeps offsets inside a pooled buffer.
	blobsPerMessage = 4096
	// readAhead is the most messages that are being read at once.
	readAhead = 4
)

// blobStream sends values in order: small ones gathered and large ones in chunks, each
// message read straight into the buffer that gRPC sends.
type blobStream struct {
	engine.Fetch
	isIndexed bool
	next      int   // the first value that is not wholly in a message
	taken     int64 // how much of it is
	check     blob.PartsCheck
}

// blobMessage is one message at a time on its way from the files to the client.
type blobMessage struct {
	loader         *blob.Loader
	encoder        arrowconv.Encoder
	parts, loaded  *vector.Vector
	indexes, sizes []int64
	chunkOf        []byte // the value, if the message is a chunk of one
	isFirstChunk   bool

	done           chan error // nil unless it is being read
	buffer         *[]byte
	head, payloads []byte
}

func (s *blobStream) run(ctx context.Context, stream flight.FlightService_DoGetServer) error {
	ctx, cancel := context.WithCancel(ctx)
	ahead := s.Memory.Reserve("reading blobs ahead")
	loader := blob.NewLoader(s.FS)
	var queue []*blobMessage
	defer func() {
		cancel()
		for _, m := range queue {
			m.close()
		}
		loader.Close()
		ahead.Release()
	}()
	// Short of memory, it goes on with one buffer, as a query's worker has.
	for s.hasMore() && (len(queue) == 0 || len(queue) < readAhead && ahead.Grow(messageBytes) == nil) {
		m := &blobMessage{loader: loader, parts: vector.New(types.BlobType), loaded: vector.New(types.BlobType)}
		queue = append(queue, m)
		s.start(ctx, m)
	}
	for i := 0; len(queue) > 0 && queue[i].done != nil; i = (i + 1) % len(queue) {
		if err := s.send(ctx, queue[i], stream); err != nil {
			return err
		}
		if s.hasMore() {
			s.start(ctx, queue[i])
		}
	}
	return nil
}

func (s *blobStream) hasMore() bool { return s.next < len(s.Values) }

// start gives m the next message to read.
func (s *blobStream) start(ctx context.Context, m *blobMessage) {
	m.parts.Reset()
	m.indexes, m.sizes, m.chunkOf = m.indexes[:0], m.sizes[:0], nil
	if value := s.Values[s.next]; blob.PayloadSize(value) > chunkBytes {
		m.chunkOf, m.isFirstChunk = value, s.taken == 0
		s.take(m, min(chunkBytes, blob.PayloadSize(value)-s.taken))
	}
	for room := int64(chunkBytes); m.chunkOf == nil && s.hasMore() && m.parts.Len < blobsPerMessage; {
		size := blob.PayloadSize(s.Values[s.next])
		if room -= size; room < 0 {
			break
		}
		s.take(m, size)
	}
	done := make(chan error, 1)
	m.done = done
	go func() { done <- m.read(ctx) }()
}

// take adds the next size bytes of the next value to m, as one row.
func (s *blobStream) take(m *blobMessage, size int64) {
	value := s.Values[s.next]
	blob.AppendPart(m.parts, value, s.taken, s.taken+size)
	if m.sizes = append(m.sizes, size); s.isIndexed {
		m.indexes = append(m.indexes, int64(s.next))
	}
	if s.taken += size; s.taken == blob.PayloadSize(value) {
		s.next, s.taken = s.next+1, 0
	}
}

// send withholds the last chunk of a damaged value.
func (s *blobStream) send(ctx context.Context, m *blobMessage, stream flight.FlightService_DoGetServer) error {
	err := <-m.done
	m.done = nil
	if err == nil && m.chunkOf != nil {
		if m.isFirstChunk {
			s.check = blob.CheckParts(m.chunkOf)
		}
		err = s.check.Add(ctx, m.loader, m.payloads)
	}
	if err != nil {
		return err
	}
	body := mem.NewBuffer(m.buffer, &bodies)
	m.buffer = nil
	return stream.SendMsg(encodedMessage{mem.SliceBuffer(m.head), body})
}

func (m *blobMessage) read(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	bound := arrowconv.PayloadsBound(len(m.sizes))
	for _, size := range m.sizes {
		bound += int(size)
	}
	m.buffer = bodies.Get(bound)
	header, body, err := m.encoder.EncodePayloads(m.indexes, m.sizes, *m.buffer, func(payloads []byte) error {
		m.loaded.Reset()
		m.loaded.Data, m.payloads = payloads[:0], payloads
		return m.loader.Load(ctx, m.loaded, m.parts)
	})
	if err == nil {
		*m.buffer, m.head = body, frame(header, len(body))
	}
	return err
}

func (m *blobMessage) close() {
	if m.done != nil {
		<-m.done
	}
	if m.buffer != nil {
		bodies.Put(m.buffer)
	}
}
