package flightsql

import (
	"errors"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/vector"
)

// uploadIdleTime ends an upload whose client has gone quiet: the Go driver
// leaves the stream open when its source fails.
const uploadIdleTime = 5 * time.Minute

// upload reads the Arrow stream of a DoPut, within the budget. It is the IPC
// reader's source and its allocator.
type upload struct {
	stream   flight.DataStreamReader
	reserved *memory.Reservation
	first    *flight.FlightData // received, and yet to be read
	sawData  bool
	// failure keeps its kind here, since the IPC reader passes on only text.
	failure error
}

func (u *upload) descriptor() (descriptor *flight.FlightDescriptor, err error) {
	u.first, err = u.receive()
	return u.first.GetFlightDescriptor(), err
}

func (u *upload) receive() (*flight.FlightData, error) {
	var data *flight.FlightData
	done := make(chan error, 1)
	go func() { // it ends with the call at the latest
		var err error
		defer func() { done <- err }()
		defer fault.Recover(&err)
		data, err = u.stream.Recv()
	}()
	select {
	case err := <-done:
		return data, err
	case <-time.After(uploadIdleTime):
		return nil, status.Errorf(codes.DeadlineExceeded, "the upload was idle for %s", uploadIdleTime)
	}
}

// Recv returns the next message that holds Arrow data.
func (u *upload) Recv() (data *flight.FlightData, err error) {
	data, u.first = u.first, nil
	for err == nil && len(data.GetDataHeader()) == 0 {
		data, err = u.receive()
	}
	if err == nil {
		u.sawData = true
		err = arrowconv.CheckHeader(data.DataHeader)
	}
	if err == nil {
		// Any message may be kept, as a dictionary.
		err = u.reserved.Grow(int64(len(data.DataBody)))
	}
	if !errors.Is(err, io.EOF) {
		u.failure = err
	}
	return data, err
}

// Allocate panics when the budget is spent, which the IPC reader recovers from.
// A compressed buffer states its own size, so that size cannot be trusted.
func (u *upload) Allocate(size int) []byte {
	if u.failure = u.reserved.Grow(int64(size)); u.failure != nil {
		panic(u.failure)
	}
	return arrowmemory.DefaultAllocator.Allocate(size)
}

// Reallocate completes arrow's Allocator.
func (u *upload) Reallocate(size int, old []byte) []byte {
	grown := u.Allocate(size)
	copy(grown, old)
	return grown
}

// Free completes arrow's Allocator.
func (u *upload) Free([]byte) {}

// readAll returns all rows once the stream has ended cleanly, or nil if it has
// no columns.
func (u *upload) readAll() (*vector.Batch, error) {
	reader, err := flight.NewRecordReader(u, ipc.WithAllocator(u))
	if err != nil {
		return nil, u.explain(err)
	}
	defer reader.Release()
	fields, err := arrowconv.ImportFields(reader.Schema().Fields())
	if err != nil {
		return nil, err
	}
	all := vector.NewBatch(fields)
	for reader.Next() {
		b, err := arrowconv.Import(reader.RecordBatch(), u.reserved)
		if err != nil {
			return nil, err
		}
		if all.Len == 0 {
			all = b
		} else {
			all.Append(b)
		}
	}
	if err := u.explain(reader.Err()); err != nil || len(fields) == 0 {
		return nil, err
	}
	return all, nil
}

// explain returns the cause of an error of the IPC reader. A stream that holds
// nothing but its descriptor has not failed.
func (u *upload) explain(err error) error {
	if u.failure != nil || err == nil || !u.sawData {
		return u.failure
	}
	return fault.Invalidf("malformed Arrow data: %v", err)
}
