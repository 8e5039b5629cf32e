package flightsql

import (
	"encoding/json"

	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Prime has the libraries build their codecs for a query's messages, which they
// otherwise do during the first one.
func Prime() {
	for _, message := range []proto.Message{
		&pb.FlightDescriptor{}, &pb.CommandStatementQuery{}, &pb.TicketStatementQuery{}, &pb.FlightData{},
		&pb.FlightInfo{Endpoint: []*pb.FlightEndpoint{{Ticket: &pb.Ticket{}, ExpirationTime: &timestamppb.Timestamp{}}}},
		&pb.Action{}, &pb.Result{}, &pb.ActionCreatePreparedStatementRequest{}, &pb.ActionCreatePreparedStatementResult{},
		&pb.CommandPreparedStatementQuery{}, &pb.PutResult{}, &pb.DoPutPreparedStatementResult{},
	} {
		_, _ = pack(message)
	}
	_, _ = json.Marshal(recipe{})
}
