package flightsql

import (
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/exec"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// messageBytes is where results are cut: clients take 4 MiB or more.
	messageBytes = 2 << 20
	// maxMessageBytes is the most that gRPC and Arrow's offsets can carry.
	maxMessageBytes = math.MaxInt32
	// Batches below smallBatchBytes, as filters leave them, are gathered up to
	// that size, since each message costs a client as much as copying it would.
	smallBatchBytes = 64 << 10
	// A message below minPooledBytes is not worth a pooled buffer.
	minPooledBytes = 16 << 10
	// Payloads below minMovedBytes are copied into their message.
	minMovedBytes = 256 << 10
)

// The numbers of two fields of FlightData.
const dataHeaderField, dataBodyField = 2, 1000

// encodedMessage is a FlightData that has been marshalled already.
type encodedMessage mem.BufferSlice

// codec hands an encodedMessage to gRPC, which frees it once it is sent, and
// copies the body of a receivedMessage once.
type codec struct{ encoding.CodecV2 }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	if message, ok := v.(encodedMessage); ok {
		return mem.BufferSlice(message), nil
	}
	return c.CodecV2.Marshal(v)
}

// bodyPool is a mem.BufferPool that, unlike gRPC's own, does not clear buffers.
type bodyPool struct{ pool sync.Pool }

var bodies bodyPool

func (p *bodyPool) Get(size int) *[]byte {
	if size >= minPooledBytes && size <= messageBytes {
		if pooled, ok := p.pool.Get().(*[]byte); ok {
			return pooled
		}
		size = messageBytes
	}
	return new(make([]byte, size))
}

func (p *bodyPool) Put(buffer *[]byte) {
	if cap(*buffer) == messageBytes {
		*buffer = (*buffer)[:messageBytes]
		p.pool.Put(buffer)
	}
}

// frame returns all of a FlightData that comes before its body. It pads the
// header, so that a client that holds the message in one buffer finds the body
// aligned.
func frame(header []byte, bodySize int) []byte {
	size := func(headerSize int) int {
		return protowire.SizeTag(dataHeaderField) + protowire.SizeBytes(headerSize) +
			protowire.SizeTag(dataBodyField) + protowire.SizeVarint(uint64(bodySize))
	}
	padded := len(header)
	for size(padded)%arrowconv.Alignment != 0 {
		padded++
	}
	out := protowire.AppendTag(make([]byte, 0, size(padded)), dataHeaderField, protowire.BytesType)
	out = append(protowire.AppendVarint(out, uint64(padded)), header...)
	out = append(out, make([]byte, padded-len(header))...)
	return protowire.AppendVarint(protowire.AppendTag(out, dataBodyField, protowire.BytesType), uint64(bodySize))
}

// resultStream sends the batches of concurrent workers down one DoGet.
type resultStream struct {
	mu      sync.Mutex
	stream  flight.FlightService_DoGetServer
	writers []*batchWriter

	compression arrowconv.Compression
	limit       exec.MessageLimit
}

func (r *resultStream) newSink() vector.Sink {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := &batchWriter{out: r}
	r.writers = append(r.writers, w)
	return w.write
}

// flush sends what the sinks still hold, once the workers have ended.
func (r *resultStream) flush() error {
	for _, w := range r.writers {
		if err := w.flush(); err != nil {
			return err
		}
	}
	return nil
}

func (r *resultStream) send(message encodedMessage) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stream.SendMsg(message)
}

// batchWriter encodes the batches of one worker, and keeps their order.
type batchWriter struct {
	out          *resultStream
	encoder      arrowconv.Encoder
	gathered     *vector.Batch
	gatheredSize int64
}

func (w *batchWriter) write(b *vector.Batch) error {
	if b.Len < vector.BatchRows/4 {
		if size := b.Size(0, b.Len); size < smallBatchBytes {
			return w.gather(b, size)
		}
	}
	if err := w.flush(); err != nil {
		return err
	}
	return w.send(b)
}

func (w *batchWriter) gather(b *vector.Batch, size int64) error {
	if w.gathered == nil {
		w.gathered = &vector.Batch{}
		for _, column := range b.Columns {
			w.gathered.Columns = append(w.gathered.Columns, vector.New(column.Type))
		}
	}
	w.gathered.Append(b)
	if w.gatheredSize += size; w.gatheredSize < smallBatchBytes {
		return nil
	}
	return w.flush()
}

func (w *batchWriter) flush() error {
	if w.gathered == nil {
		return nil
	}
	err := w.send(w.gathered)
	w.gathered.Reset()
	w.gatheredSize = 0
	return err
}

func (w *batchWriter) send(b *vector.Batch) error {
	// Without this, the headers alone of a very wide result would fill each message.
	limit := max(messageBytes, 2*arrowconv.Bound(b, 0, 0))
	for from := 0; from < b.Len; {
		to, bound := arrowconv.Cut(b, from, limit)
		if err := (exec.MessageLimit{Bytes: maxMessageBytes}).Check(bound); err != nil {
			return err
		}
		if err := w.sendMessage(b.Slice(from, to), int(bound)); err != nil {
			return err
		}
		from = to
	}
	return nil
}

func (w *batchWriter) sendMessage(b *vector.Batch, bound int) error {
	if b.Movable != nil && len(b.Movable.Data) > max(bound/2, minMovedBytes) && w.out.compression == arrowconv.Uncompressed {
		return w.sendMoved(b, bound)
	}
	buffer := bodies.Get(bound)
	header, body, err := w.encoder.Encode(b, *buffer)
	if err != nil {
		bodies.Put(buffer)
		return err
	}
	if compression := w.out.compression; compression != arrowconv.Uncompressed {
		packed := bodies.Get(w.encoder.CompressedBound(body))
		header, body = w.encoder.Compress(b.Len, body, compression, *packed)
		bodies.Put(buffer)
		buffer = packed
	}
	head := frame(header, len(body))
	if err := w.out.limit.Check(int64(len(head) + len(body))); err != nil {
		return err
	}
	*buffer = body
	return w.out.send(encodedMessage{mem.SliceBuffer(head), mem.NewBuffer(buffer, &bodies)})
}

// sendMoved hands gRPC the buffer that the payloads were read into, and gives b another.
func (w *batchWriter) sendMoved(b *vector.Batch, bound int) error {
	payloads := b.Movable.Data
	header, before, after, err := w.encoder.EncodeAround(b, make([]byte, bound-len(payloads)))
	if err != nil {
		return err
	}
	size := len(before) + len(payloads) + len(after)
	head := frame(header, size)
	if err := w.out.limit.Check(int64(len(head) + size)); err != nil {
		return err
	}
	b.Movable.Data = (*bodies.Get(messageBytes))[:0]
	return w.out.send(encodedMessage{
		mem.SliceBuffer(head), mem.SliceBuffer(before), mem.NewBuffer(&payloads, &bodies), mem.SliceBuffer(after),
	})
}
