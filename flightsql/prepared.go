package flightsql

import (
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/fault"
)

// Limits on prepared statements, which JDBC leaks. The bytes are those of their
// trees and bound parameters.
const (
	maxPrepared      = 16384
	maxPreparedBytes = 256 << 20
)

// parameterMark finds what may be a parameter, in text that may not parse.
var parameterMark = regexp.MustCompile(`\?|\$\d`)

func (s *service) createPreparedStatement(
	ctx context.Context, request *pb.ActionCreatePreparedStatementRequest,
) (*pb.ActionCreatePreparedStatementResult, error) {
	if err := checkNoTransaction(request); err != nil {
		return nil, err
	}
	st, err := s.prepareText(ctx, request.Query)
	if fault.KindOf(err) == fault.Unsupported && parameterMark.MatchString(request.Query) {
		// On UNIMPLEMENTED, Python's ADBC tries again unprepared, and with parameters
		// that ends in an error about bulk ingestion.
		return nil, fault.Invalidf("%w", err)
	} else if err != nil {
		return nil, err
	}
	handle := []byte(rand.Text())
	s.keepPrepared(handle, st)
	return &pb.ActionCreatePreparedStatementResult{
		PreparedStatementHandle: handle,
		DatasetSchema:           s.resultSchema(st.Columns()),
		ParameterSchema:         parameterSchema(ctx, st),
		IsUpdate:                new(st.IsUpdate()),
	}, nil
}

// parameterSchema returns nil to a call with the header typed-parameters: false.
// Go's database/sql drivers convert no value to a declared type, such as text to a
// DATE, but without a schema they send what they are given.
func parameterSchema(ctx context.Context, st statement) []byte {
	if slices.Contains(metadata.ValueFromIncomingContext(ctx, "typed-parameters"), "false") {
		return nil
	}
	var params []arrow.Field
	for i, t := range st.Params() {
		params = append(params, arrowconv.Parameter("$"+strconv.Itoa(i+1), t))
	}
	return serialize(arrow.NewSchema(params, nil))
}

func (s *service) closePreparedStatement(
	ctx context.Context, request *pb.ActionClosePreparedStatementRequest,
) (proto.Message, error) {
	s.prepared.remove(preparedKey(callerOf(ctx).principal, request.PreparedStatementHandle))
	return nil, nil
}

// preparedKey makes a handle work for its user on any connection, and mean nothing to others.
func preparedKey(user *auth.Principal, handle []byte) string {
	return strconv.Itoa(len(user.Name)) + ":" + user.Name + string(handle)
}

func (st statement) user() string { return st.session.Principal().Name }

func (s *service) keepPrepared(handle []byte, st statement) {
	s.prepared.put(preparedKey(st.session.Principal(), handle), st, st.bytes())
}

// preparedStatement returns a handle's statement, under the settings and grants of this call.
func (s *service) preparedStatement(ctx context.Context, handle []byte) (statement, error) {
	st, ok := s.prepared.get(preparedKey(callerOf(ctx).principal, handle))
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
