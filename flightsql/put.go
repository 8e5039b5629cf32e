package flightsql

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
)

// DoPut applies an update, binds parameters, loads a table, streams into one or stages a blob.
func (s *service) DoPut(stream flight.FlightService_DoPutServer) error {
	in := newUpload(stream, activity.ClientOf(stream.Context()).Memory, s.StallTime)
	defer in.release()
	descriptor, err := in.descriptor()
	if errors.Is(err, io.EOF) {
		return fault.Invalidf("the upload ended before its descriptor; to load no rows, send one empty batch")
	} else if err != nil {
		return err
	}
	if isStreamRequest(descriptor) {
		return s.ingestStream(stream.Context(), descriptor.Cmd, in, func(ack []byte) error {
			return stream.Send(&flight.PutResult{AppMetadata: ack})
		})
	}
	metadata, err := s.answerPut(stream.Context(), descriptor, in)
	if err != nil {
		return err
	}
	return stream.Send(&flight.PutResult{AppMetadata: metadata})
}

func (s *service) answerPut(ctx context.Context, descriptor *flight.FlightDescriptor, in *upload) ([]byte, error) {
	if isBlobUpload(descriptor) {
		return s.putBlob(ctx, descriptor.Path, in)
	}
	command, err := parseDescriptor(descriptor)
	if err != nil {
		return nil, err
	}
	response, err := s.put(ctx, command, in)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(response)
}

func (s *service) put(ctx context.Context, command proto.Message, in *upload) (proto.Message, error) {
	var st statement
	var err error
	switch c := command.(type) {
	case *pb.CommandStatementUpdate:
		st, err = s.prepareWith(ctx, (*engine.Session).PrepareToRun, c.Query)
	case *pb.CommandPreparedStatementUpdate:
		st, err = s.bind(ctx, c.PreparedStatementHandle, in)
	case *pb.CommandPreparedStatementQuery:
		if st, err = s.bind(ctx, c.PreparedStatementHandle, in); err != nil {
			return nil, err
		}
		s.keepPrepared(c.PreparedStatementHandle, st)
		return &pb.DoPutPreparedStatementResult{PreparedStatementHandle: c.PreparedStatementHandle}, nil
	case *pb.CommandStatementIngest:
		return s.ingestCommand(ctx, c, in)
	case *flight.FlightDescriptor:
		return s.ingestPath(ctx, c.Path, in)
	case *pb.CommandStatementQuery:
		err = fmt.Errorf("%w; name the table with a path", fault.Unsupportedf("do_put to SQL text"))
	default:
		err = refuse(command)
	}
	if err != nil {
		return nil, err
	}
	rows, err := st.execute(ctx)
	return &pb.DoPutUpdateResult{RecordCount: rows}, err
}

// bind returns a handle's statement with the upload as its parameters.
func (s *service) bind(ctx context.Context, handle []byte, in *upload) (statement, error) {
	st, err := s.preparedStatement(ctx, handle)
	if err != nil {
		return st, err
	}
	err = st.Await(ctx, func() (err error) {
		st.params, err = in.readAll()
		return err
	})
	if err != nil {
		return st, fmt.Errorf("parameters: %w", err)
	}
	return st, nil
}
