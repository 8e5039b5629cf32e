package flightsql

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// streamRequest is the command that opens a streaming ingest.
type streamRequest struct {
	Table    []string `json:"table"`
	Writer   *string  `json:"writer"`
	Interval string   `json:"interval"` // without one, only the client's marks commit
	Followed bool     `json:"followed"` // the rows are paimon_follow's, and bring their own marks
}

const streamExample = `{"table": ["shop", "orders"], "writer": "w1", "interval": "1 s"}`

// isStreamRequest needs no more than a brace, with which neither SQL nor a Flight SQL command starts.
func isStreamRequest(descriptor *flight.FlightDescriptor) bool {
	return descriptor.GetType() == flight.DescriptorCMD && bytes.HasPrefix(bytes.TrimLeft(descriptor.Cmd, " "), []byte("{"))
}

// decodeStrictly refuses unknown keys, as a misspelt one would cost a guarantee.
func decodeStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("there is more than one value")
	}
	return nil
}

// DoExchange is a streaming ingest, as DoPut can be.
func (s *service) DoExchange(stream flight.FlightService_DoExchangeServer) error {
	in := newUpload(stream, activity.ClientOf(stream.Context()).Memory, s.StallTime)
	defer in.release()
	descriptor, err := in.descriptor()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !isStreamRequest(descriptor) {
		return fault.Invalidf("do_exchange takes a command such as %s", streamExample)
	}
	return s.ingestStream(stream.Context(), descriptor.Cmd, in, func(ack []byte) error {
		return stream.Send(&flight.FlightData{AppMetadata: ack})
	})
}

// ingestStream serves a streaming ingest until its end.
func (s *service) ingestStream(ctx context.Context, command []byte, in *upload, send func([]byte) error) error {
	var request streamRequest
	if err := decodeStrictly(command, &request); err != nil {
		return fault.Invalidf("expected a command such as %s: %v", streamExample, err)
	}
	c := &committer{stallTime: s.StallTime, stopping: s.stopping}
	if request.Interval != "" {
		if c.interval, _ = paimon.ParseDuration(request.Interval); c.interval < time.Millisecond {
			return fault.Invalidf("interval must be a duration such as '500 ms' or '1 s', not %q", request.Interval)
		}
	}
	var writer string
	if request.Writer != nil {
		if writer = *request.Writer; writer == "" {
			return fault.Invalidf("the writer id is empty")
		}
	}
	var err error
	if c.table, err = s.streamInto(ctx, request.Table); err != nil {
		return err
	}
	if c.applied, err = c.table.Open(ctx, writer); err != nil {
		return err
	}
	c.acks = startAcks(send)
	c.acks.add(ack{Number: optional(c.applied, noNumber)})
	feed := startFeed(in, request)
	err = c.run(ctx, feed)
	feed.stop()
	return c.acks.finish(ctx, err)
}

func (s *service) streamInto(ctx context.Context, path []string) (*engine.Stream, error) {
	wanted := callSettings(ctx)
	session, err := s.newEngineSession(ctx, wanted)
	if err != nil {
		return nil, err
	}
	if path, err = fullPath(session, path); err != nil {
		return nil, err
	}
	table := &engine.Stream{Database: path[len(path)-2], Table: path[len(path)-1]}
	if len(path) == 3 {
		table.Catalog = path[0]
	}
	table.Session = func() (*engine.Session, error) {
		now, err := s.renewed(ctx)
		if err != nil || callerOf(now).principal.Equal(session.Principal()) {
			return session, err
		}
		return s.newEngineSession(now, wanted)
	}
	return table, nil
}
