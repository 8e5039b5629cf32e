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

// feed receives and checks a stream's next message while the last is in use.
type feed struct {
	deliveries chan delivery
	stop       func()

	in        *upload
	hasWriter bool
	fields    []types.Field
	last      delivery
}

func startFeed(in *upload, hasWriter bool) *feed {
	ctx, cancel := context.WithCancel(in.stream.Context())
	in.stopped, in.idleTime = ctx.Done(), math.MaxInt64 // only the committer knows whether a pause holds anything
	ended := make(chan struct{})
	f := &feed{deliveries: make(chan delivery), in: in, hasWriter: hasWriter, last: delivery{number: noNumber}}
	f.stop = func() {
		cancel()
		<-ended
	}
	go func() {
		defer close(ended)
		for i := 0; f.last.err == nil; i = 1 - i {
			next, err := f.receive(&in.slots[i])
			next.err = err
			select {
			case f.deliveries <- next:
				f.last = next
			case <-ctx.Done():
				return
			}
		}
	}()
	return f
}

// receive returns the next message that has rows or a mark.
func (f *feed) receive(into *slot) (d delivery, err error) {
	defer fault.Recover(&err)
	for {
		rows, metadata, err := f.read(into)
		switch {
		case errors.Is(err, io.EOF) && f.last.more:
			return d, fault.Invalidf(`the stream ended after a message with "more", so its last rows are not committed`)
		case err != nil:
			return d, err
		case rows != nil || len(metadata) > 0:
			return f.describe(rows, metadata)
		}
	}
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

func (f *feed) describe(rows *vector.Batch, metadata []byte) (d delivery, err error) {
	var mark struct {
		Number *int64 `json:"number"`
		More   bool   `json:"more"`
		Commit bool   `json:"commit"`
	}
	if len(metadata) > 0 {
		if err := decodeStrictly(metadata, &mark); err != nil {
			return d, fault.Invalidf(`expected metadata such as {"number": 7, "commit": true}: %v`, err)
		}
	}
	d = delivery{fields: f.fields, rows: rows, number: f.last.number, more: mark.More, commit: mark.Commit}
	switch {
	case mark.More && mark.Commit:
		return d, fault.Invalidf(`a message cannot have both "more" and "commit"`)
	case mark.Number == nil && f.hasWriter && !f.last.more && (rows != nil || mark.More):
		return d, fault.Invalidf(`with a writer id, each batch needs metadata such as {"number": 7}`)
	case mark.Number == nil:
		return d, nil
	}
	switch d.number = *mark.Number; {
	case d.number < 0 || d.number == math.MaxInt64: // which Paimon keeps for batch jobs
		return d, fault.Invalidf("number %d is not from 0 to %d", d.number, int64(math.MaxInt64-1))
	case f.last.more && d.number != f.last.number:
		return d, fault.Invalidf(`number %d follows a message with "more", and so must have that one's number`, d.number)
	case !f.last.more && d.number <= f.last.number:
		return d, fault.Invalidf(`number %d follows %d; numbers must rise, except after a message with "more"`, d.number, f.last.number)
	}
	return d, nil
}
