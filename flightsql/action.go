package flightsql

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/internal/fault"
)

// action answers a request's body with a result, or with nil for none.
type action func(s *service, ctx context.Context, body []byte) (*flight.Result, error)

// Flight's own actions send bare messages; Flight SQL's pack theirs in an Any.
var actions = map[string]struct {
	run         action
	description string
}{
	"CreatePreparedStatement": {newAction((*service).createPreparedStatement, unpack, pack),
		"Prepares SQL text. Takes an ActionCreatePreparedStatementRequest, gives an ActionCreatePreparedStatementResult."},
	"ClosePreparedStatement": {newAction((*service).closePreparedStatement, unpack, pack),
		"Frees a prepared statement. Takes an ActionClosePreparedStatementRequest."},
	"SetSessionOptions": {newAction((*service).setSessionOptions, proto.Unmarshal, proto.Marshal),
		"Sets catalog, schema or what SET does. Takes a SetSessionOptionsRequest, gives a SetSessionOptionsResult."},
	"GetSessionOptions": {newAction((*service).getSessionOptions, proto.Unmarshal, proto.Marshal),
		"Lists the session's options. Takes a GetSessionOptionsRequest, gives a GetSessionOptionsResult."},
	"CancelFlightInfo": {newAction((*service).cancelFlightInfo, proto.Unmarshal, proto.Marshal),
		"Stops the streams of a FlightInfo. Takes a CancelFlightInfoRequest, gives a CancelFlightInfoResult."},
	"CancelQuery": {newAction((*service).cancelQuery, unpack, pack),
		"The older CancelFlightInfo. Takes an ActionCancelQueryRequest, gives an ActionCancelQueryResult."},
	"CloseSession": {newAction((*service).closeSession, proto.Unmarshal, proto.Marshal),
		"Ends the session. Takes a CloseSessionRequest, gives a CloseSessionResult."},
}

// refusedActions are Flight SQL's, and SqlInfo says that the server has none of them.
var refusedActions = map[string]error{
	"BeginTransaction": errNoTransactions, "EndTransaction": errNoTransactions,
	"BeginSavepoint": errNoTransactions, "EndSavepoint": errNoTransactions,
	"CreatePreparedSubstraitPlan": errNoSubstrait,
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
	if err := refusedActions[request.Type]; err != nil {
		return fmt.Errorf("%s: %w", request.Type, err)
	} else if !ok {
		return fmt.Errorf("%w; list_actions names those that are", fault.Unsupportedf("the action %q", request.Type))
	}
	result, err := act.run(s, stream.Context(), request.Body)
	if err != nil || result == nil {
		return err
	}
	return stream.Send(result)
}

// ListActions describes the actions.
func (s *service) ListActions(_ *flight.Empty, stream flight.FlightService_ListActionsServer) error {
	for _, name := range slices.Sorted(maps.Keys(actions)) {
		if err := stream.Send(&flight.ActionType{Type: name, Description: actions[name].description}); err != nil {
			return err
		}
	}
	return nil
}
