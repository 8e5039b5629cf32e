package flightsql

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/internal/fault"
)

// action answers a request's body with a result, or with nil for none.
type action func(s *service, ctx context.Context, body []byte) (*flight.Result, error)

// Flight's own actions send bare messages; Flight SQL's pack theirs in an Any.
var actions = map[string]action{
	"CreatePreparedStatement": newAction((*service).createPreparedStatement, unpack, pack),
	"ClosePreparedStatement":  newAction((*service).closePreparedStatement, unpack, pack),
	"SetSessionOptions":       newAction((*service).setSessionOptions, proto.Unmarshal, proto.Marshal),
	"GetSessionOptions":       newAction((*service).getSessionOptions, proto.Unmarshal, proto.Marshal),
	"CloseSession":            newAction((*service).closeSession, proto.Unmarshal, proto.Marshal),
}

func newAction[Request any, Response proto.Message](
	handle func(*service, context.Context, *Request) (Response, error),
	decode func([]byte, proto.Message) error,
	encode func(proto.Message) ([]byte, error),
) action {
	return func(s *service, ctx context.Context, body []byte) (*flight.Result, error) {
		request := new(Request)
		if err := decode(body, any(request).(proto.Message)); err != nil {
			return nil, fault.Invalidf("malformed action: %w", err)
		}
		response, err := handle(s, ctx, request)
		if err != nil || any(response) == nil {
			return nil, err
		}
		body, err = encode(response)
		return &flight.Result{Body: body}, err
	}
}

// DoAction runs one of the actions.
func (s *service) DoAction(request *flight.Action, stream flight.FlightService_DoActionServer) error {
	act, ok := actions[request.Type]
	if !ok {
		return fault.Unsupportedf("the action %q", request.Type)
	}
	result, err := act(s, stream.Context(), request.Body)
	if err != nil || result == nil {
		return err
	}
	return stream.Send(result)
}

// ListActions names the actions.
func (s *service) ListActions(_ *flight.Empty, stream flight.FlightService_ListActionsServer) error {
	for _, name := range slices.Sorted(maps.Keys(actions)) {
		if err := stream.Send(&flight.ActionType{Type: name}); err != nil {
			return err
		}
	}
	return nil
}
