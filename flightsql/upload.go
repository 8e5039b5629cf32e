package flightsql

import (
	"cmp"
	"errors"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/vector"
)

const uploadPurpose = "the upload"

// upload reads the Arrow stream of a DoPut, within the budget. It is the IPC
// reader's source and its allocator.
type upload struct {
	stream   grpc.ServerStream
	budget   *memory.Budget
	idleTime time.Duration
	stopped  <-chan struct{} // of each: ends the wait for a message, but not the call

	first        *flight.FlightData // received, and yet to be read
	reader       *flight.Reader
	sawData      bool
	ended        bool // cleanly
	rows         int64
	slots        [2]slot
	filling      *slot
	dictionaries map[int64]*memory.Reservation
	kept         *memory.Reservation // for readAll
	charged      *memory.Reservation // pays for the message that is being read
	// failure keeps its kind here, since the IPC reader passes on only text.
	failure error
}

// slot holds one batch from its arrival until it has been used.
type slot struct {
	body     []byte
	reserved *memory.Reservation
	batch    *vector.Batch
}

func newUpload(stream grpc.ServerStream, budget *memory.Budget, idleTime time.Duration) *upload {
	u := &upload{
		stream: stream, budget: budget, idleTime: idleTime,
		dictionaries: map[int64]*memory.Reservation{}, kept: budget.Reserve(uploadPurpose),
	}
	for i := range u.slots {
		u.slots[i].reserved = budget.Reserve(uploadPurpose)
	}
	u.filling, u.charged = &u.slots[0], u.slots[0].reserved
	return u
}

func (u *upload) release() {
	for _, s := range u.slots {
		s.reserved.Release()
	}
	for _, reserved := range u.dictionaries {
		reserved.Release()
	}
	u.kept.Release()
}

func (u *upload) descriptor() (descriptor *flight.FlightDescriptor, err error) {
	u.first, err = u.receive()
	return u.first.GetFlightDescriptor(), err
}

func (u *upload) receive() (*flight.FlightData, error) {
	message := &receivedMessage{body: u.filling.body}
	u.filling.body = nil
	var err error
	if u.stopped == nil {
		err = receiveOrEnd(u.stream, message, u.idleTime)
	} else {
		err = receiveOrAbandon(u.stream, message, u.idleTime, u.stopped)
	}
	if err != nil {
		return nil, err
	}
	u.filling.body = message.body
	return &message.data, nil
}

// Recv returns the next message that holds Arrow data.
func (u *upload) Recv() (data *flight.FlightData, err error) {
	data, u.first = u.first, nil
	for err == nil && len(data.GetDataHeader()) == 0 {
		data, err = u.receive()
	}
	if err == nil {
		u.sawData = true
		err = u.admit(data)
	}
	if u.ended = errors.Is(err, io.EOF); !u.ended {
		u.failure = err
	}
	return data, err
}

// admit vets a message and pays for it. A dictionary outlives its slot.
func (u *upload) admit(data *flight.FlightData) error {
	if err := arrowconv.CheckHeader(data.DataHeader); err != nil {
		return err
	}
	u.charged = u.filling.reserved
	size := max(len(data.DataBody), cap(u.filling.body))
	if id, isDelta, ok := arrowconv.DictionaryOf(data.DataHeader); ok {
		if u.dictionaries[id] == nil {
			u.dictionaries[id] = u.budget.Reserve(uploadPurpose)
		}
		if u.charged, u.filling.body = u.dictionaries[id], nil; !isDelta {
			u.charged.Release()
		}
	}
	return u.charged.Grow(int64(size))
}

// Allocate panics when the budget is spent, which the IPC reader recovers from.
// A compressed buffer states its own size, so that size cannot be trusted.
func (u *upload) Allocate(size int) []byte {
	if u.failure = u.charged.Grow(int64(size)); u.failure != nil {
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

// open reads the schema. A stream that holds nothing but its descriptor has no
// fields and no rows.
func (u *upload) open() (fields []arrow.Field, err error) {
	if u.reader, err = flight.NewRecordReader(u, ipc.WithAllocator(u)); err != nil {
		return nil, u.explain(err)
	}
	return u.reader.Schema().Fields(), nil
}

// next reads a batch into a slot, whose last batch is lost. At a clean end of the
// stream it returns io.EOF.
func (u *upload) next(into *slot) (err error) {
	u.filling = into
	into.reserved.Release()
	if !u.reader.Next() {
		if u.ended && u.reader.Err() == nil {
			return io.EOF
		}
		// The IPC reader takes a body that is too short for the end of the stream.
		return u.explain(cmp.Or(u.reader.Err(), io.ErrUnexpectedEOF))
	}
	if into.batch, err = arrowconv.Import(u.reader.RecordBatch(), u.rows, into.reserved); err == nil {
		u.rows += int64(into.batch.Len)
	}
	return err
}

// each passes on the batches of an opened upload, and receives the next while one
// is in use. It returns nil only if the stream has ended cleanly.
func (u *upload) each(sink vector.Sink) error {
	tasks, ctx := errgroup.WithContext(u.stream.Context())
	u.stopped = ctx.Done()
	// Without a buffer, a slot is free again once the other has been taken.
	filled := make(chan *slot)
	tasks.Go(func() (err error) {
		defer close(filled)
		defer fault.Recover(&err)
		for i := 0; ; i = 1 - i {
			if err := u.next(&u.slots[i]); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			select {
			case filled <- &u.slots[i]:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	tasks.Go(func() (err error) {
		defer fault.Recover(&err)
		for s := range filled {
			if s.batch.Len == 0 {
				continue
			}
			if err := sink(s.batch); err != nil {
				return err
			}
		}
		return nil
	})
	return tasks.Wait()
}

// readAll returns all rows, as parameters, once the stream has ended cleanly, or
// nil if it has no columns.
func (u *upload) readAll() (*vector.Batch, error) {
	schema, err := u.open()
	if err != nil || u.reader == nil {
		return nil, err
	}
	fields, err := arrowconv.ImportFields(schema)
	if err != nil {
		return nil, err
	}
	all := vector.NewBatch(fields)
	for into := &u.slots[0]; ; { // without each's goroutines, which would cost a lookup more than they save
		if err := u.next(into); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if err := u.kept.Grow(into.batch.Size(0, into.batch.Len)); err != nil {
			return nil, err
		}
		if into.batch.Len > 0 {
			all.Append(into.batch)
		}
	}
	if len(fields) == 0 {
		return nil, nil
	}
	arrowconv.DurationsToIntervals(all, schema)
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
