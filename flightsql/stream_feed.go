package flightsql

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/write"
)

const noNumber = write.NoNumber

// delivery is one message of a streaming ingest. Its rows last until the next has been taken.
type delivery struct {
	fields []types.Field
	rows   *vector.Batch // nil if it has none
	number int64         // the last that the client gave, or noNumber
	more   bool          // it must share a commit with the next message
	commit bool
	err    error // io.EOF at the clean end
}

// message is rows, a mark or both, as a client sent them.
type message struct {
	rows *vector.Batch
	mark
}

type mark struct {
	Number *int64 `json:"number"`
	More   bool   `json:"more"`
	Commit bool   `json:"commit"`
}

// feed receives and checks a stream's next message while the last is in use.
type feed struct {
	deliveries chan delivery
	stop       func()

	in      *upload
	request streamRequest
	fields  []types.Field
	waiting []message // of the slot that was filled last
	filled  int       // slots so far
	last    delivery
}

func startFeed(in *upload, request streamRequest) *feed {
	ctx, cancel := context.WithCancel(in.stream.Context())
	in.stopped, in.idleTime = ctx.Done(), math.MaxInt64 // only the committer knows whether a pause holds anything
	ended := make(chan struct{})
	f := &feed{deliveries: make(chan delivery), in: in, request: request, last: delivery{number: noNumber}}
	f.stop = func() {
		cancel()
		<-ended
	}
	go func() {
		defer close(ended)
		for f.last.err == nil {
			next, err := f.next()
			next.err = err
			select {
			case f.deliveries <- next:
				f.last, f.last.rows = next, nil
			case <-ctx.Done():
				return
			}
		}
	}()
	return f
}

func (f *feed) next() (d delivery, err error) {
	defer fault.Recover(&err)
	for len(f.waiting) == 0 {
		f.waiting, err = f.receive(&f.in.slots[f.filled%len(f.in.slots)])
		switch {
		case errors.Is(err, io.EOF) && f.last.more:
			return d, fault.Invalidf(`the stream ended after a message with "more", or before a COMMIT row, so its last rows are not committed`)
		case err != nil:
			return d, err
		case len(f.waiting) > 0:
			f.filled++
		}
	}
	first := f.waiting[0]
	f.waiting = f.waiting[1:]
	return f.check(first)
}

// receive returns nothing for a message with neither rows nor a mark.
func (f *feed) receive(into *slot) ([]message, error) {
	rows, metadata, err := f.read(into)
	switch {
	case err != nil || rows == nil && len(metadata) == 0:
		return nil, err
	case f.request.Followed && len(metadata) > 0:
		return nil, fault.Invalidf("a followed stream takes no metadata, as its rows bring their own marks")
	case f.request.Followed:
		return cutFollowed(f.fields, rows, f.request.Interval == "")
	}
	m := message{rows: rows}
	if len(metadata) > 0 {
		if err := decodeStrictly(metadata, &m.mark); err != nil {
			return nil, fault.Invalidf(`expected metadata such as {"number": 7, "commit": true}: %v`, err)
		}
	}
	return []message{m}, nil
}

func (f *feed) read(into *slot) (rows *vector.Batch, metadata []byte, err error) {
	in := f.in
	in.filling = into
	into.reserved.Release()
	if in.first == nil {
		if in.first, err = in.receive(); err != nil {
			return nil, nil, err
		}
	}
	switch metadata = in.first.AppMetadata; {
	case len(in.first.DataHeader) == 0:
		in.first = nil
		return nil, metadata, nil
	case in.reader == nil:
		schema, err := in.open()
		if err == nil {
			f.fields, err = arrowconv.ImportFields(schema)
		}
		return nil, metadata, err
	}
	if err := in.next(into); errors.Is(err, io.EOF) {
		return nil, nil, fault.Invalidf("malformed Arrow data: a dictionary has no batch")
	} else if err != nil {
		return nil, nil, err
	}
	if into.batch.Len > 0 {
		rows = into.batch
	}
	return rows, in.reader.LatestAppMetadata(), nil
}

func (f *feed) check(m message) (delivery, error) {
	d := delivery{fields: f.fields, rows: m.rows, number: f.last.number, more: m.More, commit: m.Commit}
	switch {
	case m.More && m.Commit:
		return d, fault.Invalidf(`a message cannot have both "more" and "commit"`)
	case m.Number == nil && f.request.Writer != nil && !f.last.more && (m.rows != nil || m.More):
		return d, fault.Invalidf(`with a writer id, each batch needs metadata such as {"number": 7}`)
	case m.Number == nil:
		return d, nil
	}
	switch d.number = *m.Number; {
	case d.number < 0 || d.number == math.MaxInt64: // which Paimon keeps for batch jobs
		return d, fault.Invalidf("number %d is not from 0 to %d", d.number, int64(math.MaxInt64-1))
	case f.last.more && d.number != f.last.number:
		return d, fault.Invalidf(`number %d follows a message with "more", and so must have that one's number`, d.number)
	case !f.last.more && d.number <= f.last.number:
		return d, fault.Invalidf(`number %d follows %d; numbers must rise, except after a message with "more"`, d.number, f.last.number)
	}
	return d, nil
}
