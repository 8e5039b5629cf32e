package flightsql

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/mem"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// chunkBytes is the most payload in a message. A blob of up to that size is never cut.
	chunkBytes = 1 << 20
	// blobsPerMessage keeps indexes and offsets inside a pooled buffer.
	blobsPerMessage = 4096
)

// blobStream sends values in order: small ones gathered and large ones in chunks, each
// message loaded straight into the buffer that gRPC sends.
type blobStream struct {
	engine.Fetch
	isIndexed bool
	loader    *blob.Loader
	next      int   // the first value that is not wholly in a message
	taken     int64 // how much of it is
	check     blob.PartsCheck
}

// blobRows is what goes into one message.
type blobRows struct {
	parts          *vector.Vector
	indexes, sizes []int64
	chunkOf        []byte // the value, if the message is a chunk of one
	isFirstChunk   bool
}

// blobMessage is the place of one message at a time.
type blobMessage struct {
	encoder        arrowconv.Encoder
	buffer         *[]byte
	head, payloads []byte
}

func (s *blobStream) run(ctx context.Context, stream flight.FlightService_DoGetServer) error {
	s.loader = blob.NewLoader(s.FS)
	defer s.loader.Close()
	held := s.Memory.Reserve("reading blobs ahead")
	defer held.Release()
	// The first buffer is free, as a query's worker's is. Each pays for the one after it.
	ahead := blob.Prefetcher[*blobMessage]{Depth: 1}
	ahead.NewSlot = func() *blobMessage {
		if s.next < len(s.Values) && ahead.Depth < blob.MaxDepth && held.Grow(messageBytes) == nil {
			ahead.Depth++
		}
		return &blobMessage{}
	}
	for s.next < len(s.Values) {
		rows := s.nextRows()
		err := ahead.Add(
			func(m *blobMessage) error { return s.load(ctx, rows, m) },
			func(m *blobMessage) error { return s.send(ctx, rows, m, stream) })
		if err != nil {
			return err
		}
	}
	return ahead.Finish()
}

func (s *blobStream) nextRows() *blobRows {
	rows := &blobRows{parts: vector.New(types.BlobType)}
	if value := s.Values[s.next]; blob.PayloadSize(value) > chunkBytes {
		rows.chunkOf, rows.isFirstChunk = value, s.taken == 0
		s.take(rows, min(chunkBytes, blob.PayloadSize(value)-s.taken))
		return rows
	}
	for room := int64(chunkBytes); s.next < len(s.Values) && rows.parts.Len < blobsPerMessage; {
		size := blob.PayloadSize(s.Values[s.next])
		if room -= size; room < 0 {
			break
		}
		s.take(rows, size)
	}
	return rows
}

// take adds the next size bytes of the next value as one row.
func (s *blobStream) take(rows *blobRows, size int64) {
	value := s.Values[s.next]
	blob.AppendPart(rows.parts, value, s.taken, s.taken+size)
	if rows.sizes = append(rows.sizes, size); s.isIndexed {
		rows.indexes = append(rows.indexes, int64(s.next))
	}
	if s.taken += size; s.taken == blob.PayloadSize(value) {
		s.next, s.taken = s.next+1, 0
	}
}

func (s *blobStream) load(ctx context.Context, rows *blobRows, m *blobMessage) error {
	bound := arrowconv.PayloadsBound(len(rows.sizes))
	for _, size := range rows.sizes {
		bound += int(size)
	}
	m.buffer = bodies.Get(bound)
	header, body, err := m.encoder.EncodePayloads(rows.indexes, rows.sizes, *m.buffer, func(payloads []byte) error {
		loaded := vector.New(types.BlobType)
		loaded.Data, m.payloads = payloads[:0], payloads
		err := s.loader.Load(ctx, loaded, rows.parts)
		if err == nil && len(payloads) > 0 && &loaded.Data[0] != &payloads[0] { // the buffer's old bytes must never go out
			copy(payloads, loaded.Data)
		}
		return err
	})
	if err == nil {
		*m.buffer, m.head = body, frame(header, len(body))
	}
	return err
}

// send withholds the last chunk of a damaged value.
func (s *blobStream) send(ctx context.Context, rows *blobRows, m *blobMessage, stream flight.FlightService_DoGetServer) error {
	if rows.chunkOf != nil {
		if rows.isFirstChunk {
			s.check = blob.CheckParts(rows.chunkOf)
		}
		if err := s.check.Add(ctx, s.loader, m.payloads); err != nil {
			return err
		}
	}
	return stream.SendMsg(encodedMessage{mem.SliceBuffer(m.head), mem.NewBuffer(m.buffer, &bodies)})
}
