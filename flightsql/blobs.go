package flightsql

import (
	"bytes"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
)

const (
	// manyBlobs starts a ticket of any number of descriptors.
	manyBlobs = "BLOBS"
	// What one such ticket may hold.
	maxTicketBlobs     = 100_000
	maxBlobTicketBytes = 32 << 20
)

var (
	blobData        = arrow.Field{Name: "data", Type: arrow.BinaryTypes.LargeBinary}
	oneBlobSchema   = serialize(arrow.NewSchema([]arrow.Field{blobData}, nil))
	manyBlobsSchema = serialize(arrow.NewSchema([]arrow.Field{{Name: "index", Type: arrow.PrimitiveTypes.Int64}, blobData}, nil))
)

// isBlobTicket knows a descriptor by its version, with which no command or SQL text starts.
func isBlobTicket(ticket []byte) bool {
	return bytes.HasPrefix(ticket, []byte(manyBlobs)) || len(ticket) > 0 && (ticket[0] == 1 || ticket[0] == 2)
}

func parseBlobTicket(ticket []byte) (descriptors []blob.Descriptor, isMany bool, err error) {
	if len(ticket) > maxBlobTicketBytes {
		return nil, false, fault.New(fault.Limit, "a ticket of descriptors may have %d MiB; divide them", maxBlobTicketBytes>>20)
	}
	if list, isMany := bytes.CutPrefix(ticket, []byte(manyBlobs)); isMany {
		descriptors, err = blob.ParseDescriptors(list, maxTicketBlobs)
		return descriptors, true, err
	}
	d, err := blob.ParseDescriptor(ticket)
	if err != nil {
		return nil, false, fmt.Errorf("%w; a ticket is one descriptor, or %s and then any number of them", err, manyBlobs)
	}
	return []blob.Descriptor{d}, false, nil
}

// sendBlobs answers a ticket of descriptors.
func (s *service) sendBlobs(ticket []byte, stream flight.FlightService_DoGetServer) error {
	descriptors, isMany, err := parseBlobTicket(ticket)
	if err != nil {
		return err
	}
	session, err := s.newEngineSession(stream.Context(), callSettings(stream.Context()))
	if err != nil {
		return err
	}
	name, schema := "DoGet of a descriptor", oneBlobSchema
	if isMany {
		name, schema = fmt.Sprintf("DoGet of %d descriptors", len(descriptors)), manyBlobsSchema
	}
	return session.Fetch(stream.Context(), name, descriptors, func(ctx context.Context, f engine.Fetch) error {
		held := f.Memory.Reserve("a ticket's descriptors")
		defer held.Release()
		if err := held.Resize(3 * int64(len(ticket))); err != nil { // as sent, parsed and resolved
			return err
		}
		if err := sendSchema(stream, schema); err != nil {
			return err
		}
		return (&blobStream{Fetch: f, isIndexed: isMany}).run(ctx, stream)
	})
}
