package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
)

// runLookups connects and prepares first, and then times every lookup.
func runLookups(ctx context.Context) (map[string]any, error) {
	lookers := make([]*looker, *clients)
	for i := range lookers {
		var err error
		if lookers[i], err = newLooker(ctx); err != nil {
			return nil, err
		}
	}
	var group sync.WaitGroup
	start := time.Now()
	for i, l := range lookers {
		group.Go(func() { l.run(start, rand.New(rand.NewPCG(uint64(*first), uint64(i)))) })
	}
	group.Wait()
	var seconds []float64
	failures := 0
	for _, l := range lookers {
		seconds, failures = append(seconds, l.seconds...), failures+l.failures
	}
	if len(seconds) == 0 {
		return nil, errors.New("no lookup succeeded")
	}
	slices.Sort(seconds)
	return map[string]any{
		"statements": len(seconds), "failures": failures, "seconds": time.Since(start).Seconds(),
		"p50": seconds[len(seconds)/2], "p99": seconds[len(seconds)*99/100],
	}, nil
}

// looker makes the three calls of an ADBC lookup, from messages that it encodes once.
type looker struct {
	*client
	descriptor *flight.FlightDescriptor
	parameter  messages // a schema, and a batch whose body ends with the key
	seconds    []float64
	failures   int
}

type messages []*flight.FlightData

func (m *messages) Send(data *flight.FlightData) error {
	*m = append(*m, proto.CloneOf(data))
	return nil
}

func pack(message proto.Message) []byte {
	packed, _ := anypb.New(message)
	data, _ := proto.Marshal(packed)
	return data
}

func newLooker(ctx context.Context) (*looker, error) {
	c, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	request := &pb.ActionCreatePreparedStatementRequest{Query: *lookup}
	stream, err := c.service.DoAction(ctx, &flight.Action{Type: "CreatePreparedStatement", Body: pack(request)})
	if err != nil {
		return nil, err
	}
	result, err := stream.Recv()
	if err != nil {
		return nil, err
	}
	header, headerErr := stream.Header()
	c.keepSession(header)
	var packed anypb.Any
	var prepared pb.ActionCreatePreparedStatementResult
	if err := errors.Join(headerErr, proto.Unmarshal(result.Body, &packed), packed.UnmarshalTo(&prepared)); err != nil {
		return nil, err
	}
	l := &looker{client: c, descriptor: &flight.FlightDescriptor{
		Type: flight.DescriptorCMD, Cmd: pack(&pb.CommandPreparedStatementQuery{PreparedStatementHandle: prepared.PreparedStatementHandle}),
	}}
	schema := arrow.NewSchema([]arrow.Field{{Name: "key", Type: arrow.PrimitiveTypes.Int64}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	builder.Field(0).AppendEmptyValue()
	writer := flight.NewRecordWriter(&l.parameter, ipc.WithSchema(schema))
	writer.SetFlightDescriptor(l.descriptor)
	return l, writer.Write(builder.NewRecordBatch())
}

// run times a paced lookup from when it was due, if the one before made it late.
func (l *looker) run(start time.Time, random *rand.Rand) {
	for due := start; ; {
		if *rate > 0 {
			due = due.Add(time.Duration(random.ExpFloat64() * float64(*clients) / *rate * float64(time.Second)))
		}
		if due.Sub(start) >= *duration || time.Since(start) >= *duration {
			return
		}
		began := due
		if wait := time.Until(due); wait > 0 || *rate == 0 {
			time.Sleep(wait)
			began = time.Now()
		}
		if err := l.lookUp(random.Uint64N(uint64(*count))); err == nil {
			l.seconds = append(l.seconds, time.Since(began).Seconds())
		} else if l.failures++; l.failures == 1 {
			log.Print(err)
		}
	}
}

func (l *looker) lookUp(key uint64) error {
	body := l.parameter[1].DataBody
	encoded := body[len(body)-8:]
	binary.LittleEndian.PutUint64(encoded, key)
	put, err := l.service.DoPut(l.ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(put.Send(l.parameter[0]), put.Send(l.parameter[1]), put.CloseSend(), drain(put.Recv, nil)); err != nil {
		return err
	}
	info, err := l.service.GetFlightInfo(l.ctx, l.descriptor)
	if err != nil {
		return err
	}
	get, err := l.service.DoGet(l.ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return err
	}
	found := false
	err = drain(get.Recv, func(data *flight.FlightData) { found = found || bytes.HasPrefix(data.DataBody, encoded) })
	if err == nil && !found {
		err = fmt.Errorf("the answer does not start with the key %d", key)
	}
	return err
}

// drain reads a stream to its end. visit may be nil.
func drain[T any](receive func() (T, error), visit func(T)) error {
	for {
		message, err := receive()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if visit != nil {
			visit(message)
		}
	}
}
