package flightsql

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/internal/fault"
)

// cancelFetches stops the caller's streams of a FlightInfo. A query runs only while it is
// fetched, so there may be nothing to stop.
func (s *service) cancelFetches(ctx context.Context, info *flight.FlightInfo) (stopped bool) {
	tickets := map[string]bool{}
	for _, endpoint := range info.GetEndpoint() {
		tickets[string(endpoint.GetTicket().GetTicket())] = true
	}
	return s.Engine.Activity().CancelTickets(callerOf(ctx).principal, tickets)
}

func (s *service) cancelFlightInfo(ctx context.Context, request *pb.CancelFlightInfoRequest) (*pb.CancelFlightInfoResult, error) {
	if s.cancelFetches(ctx, request.Info) {
		return &pb.CancelFlightInfoResult{Status: flight.CancelStatusCancelled}, nil
	}
	return &pb.CancelFlightInfoResult{Status: flight.CancelStatusNotCancellable}, nil
}

//nolint:staticcheck // older clients know only this action
func (s *service) cancelQuery(ctx context.Context, request *pb.ActionCancelQueryRequest) (*pb.ActionCancelQueryResult, error) {
	var info flight.FlightInfo
	if err := proto.Unmarshal(request.Info, &info); err != nil {
		return nil, fault.Invalidf("malformed FlightInfo: %w", err)
	}
	if s.cancelFetches(ctx, &info) {
		return &pb.ActionCancelQueryResult{Result: pb.ActionCancelQueryResult_CANCEL_RESULT_CANCELLED}, nil
	}
	return &pb.ActionCancelQueryResult{Result: pb.ActionCancelQueryResult_CANCEL_RESULT_NOT_CANCELLABLE}, nil
}
