package flightsql

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/internal/vector"
)

// receivedMessage is a FlightData whose body goes into the buffer that it has.
type receivedMessage struct {
	data flight.FlightData
	body []byte
}

func (c codec) Unmarshal(data mem.BufferSlice, v any) error {
	message, ok := v.(*receivedMessage)
	if !ok {
		return c.CodecV2.Unmarshal(data, v)
	}
	if message.read(data) != nil {
		return c.CodecV2.Unmarshal(data, &message.data)
	}
	return nil
}

// read takes a message whose fields all have a length, as FlightData's do.
func (m *receivedMessage) read(data mem.BufferSlice) error {
	in := data.Reader()
	defer in.Close()
	var others []byte
	m.body = m.body[:0]
	for in.Remaining() > 0 {
		tag, tagErr := binary.ReadUvarint(in)
		size, sizeErr := binary.ReadUvarint(in)
		number, kind := protowire.DecodeTag(tag)
		if errors.Join(tagErr, sizeErr) != nil || kind != protowire.BytesType || size > uint64(in.Remaining()) {
			return errors.ErrUnsupported
		}
		var value []byte
		if number == dataBodyField {
			value = vector.Resize(&m.body, int(size))
		} else {
			others = protowire.AppendVarint(protowire.AppendVarint(others, tag), size)
			value = vector.Grow(&others, int(size))
		}
		if _, err := io.ReadFull(in, value); err != nil {
			return err
		}
	}
	err := proto.Unmarshal(others, &m.data)
	m.data.DataBody = m.body[:len(m.body):len(m.body)]
	return err
}
