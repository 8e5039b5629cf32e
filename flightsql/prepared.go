package flightsql

import (
	"context"
	"crypto/rand"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/fault"
)

// Limits on prepared statements, which JDBC leaks. The bytes are those of their
// trees and bound parameters.
const (
	maxPrepared      = 16384
	maxPreparedBytes = 256 << 20
)

func (s *service) createPreparedStatement(
	ctx context.Context, request *pb.ActionCreatePreparedStatementRequest,
) (*pb.ActionCreatePreparedStatementResult, error) {
	if err := checkNoTransaction(request); err != nil {
		return nil, err
	}
	st, err := s.prepareText(ctx, request.Query)
	if err != nil {
		return nil, err
	}
	var params []arrow.Field
	for i, t := range st.Params() {
		params = append(params, arrowconv.Parameter("$"+strconv.Itoa(i+1), t))
	}
	handle := []byte(rand.Text())
	s.keepPrepared(handle, st)
	return &pb.ActionCreatePreparedStatementResult{
		PreparedStatementHandle: handle,
		DatasetSchema:           s.resultSchema(st.Columns()),
		ParameterSchema:         serialize(arrow.NewSchema(params, nil)),
		IsUpdate:                new(st.IsUpdate()),
	}, nil
}

func (s *service) closePreparedStatement(
	_ context.Context, request *pb.ActionClosePreparedStatementRequest,
) (proto.Message, error) {
	s.prepared.remove(string(request.PreparedStatementHandle))
	return nil, nil
}

func (s *service) keepPrepared(handle []byte, st statement) {
	s.prepared.put(string(handle), st, st.bytes())
}

// preparedStatement returns a handle's statement, under the settings of this call.
func (s *service) preparedStatement(ctx context.Context, handle []byte) (statement, error) {
	st, ok := s.prepared.get(string(handle))
	if !ok {
		return st, fault.New(fault.NotFound, "the prepared statement is closed or has expired; prepare it again")
	}
	if st.fits(ctx) {
		return st, nil
	}
	fresh, err := s.prepareText(ctx, st.text)
	if err == nil {
		fresh.params = st.params
		s.keepPrepared(handle, fresh)
	}
	return fresh, err
}
