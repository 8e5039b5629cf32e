package flightsql

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// appliedTicket is the ticket of every write. It fetches nothing.
const appliedTicket = "applied"

// GetFlightInfo pins a read, or applies a write: ADBC sends writes as queries,
// and may never fetch them.
func (s *service) GetFlightInfo(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	command, err := parseDescriptor(descriptor)
	if err != nil {
		return nil, err
	}
	st, isStatement, err := s.statementOf(ctx, (*engine.Session).PrepareToRun, command)
	if err != nil {
		return nil, err
	}
	info := &flight.FlightInfo{FlightDescriptor: descriptor, TotalRecords: -1, TotalBytes: -1}
	if len(descriptor.Cmd) > messageBytes {
		// Echoing a long INSERT could fail in the client after the rows are written.
		info.FlightDescriptor = &flight.FlightDescriptor{Type: descriptor.Type}
	}
	switch {
	case !isStatement:
		info.Endpoint = loneEndpoint(descriptor.Cmd) // a listing is its own ticket
		info.Schema, err = listingSchema(command)
	case st.IsUpdate():
		err = apply(ctx, st, info)
	default:
		err = s.issue(ctx, st, descriptor.Type == flight.DescriptorPATH || string(descriptor.Cmd) == st.text, info)
	}
	if err != nil {
		return nil, err
	}
	return info, nil
}

func loneEndpoint(ticket []byte) []*flight.FlightEndpoint {
	return []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: ticket}}}
}

// apply runs a write, and fills in what info says of it.
func apply(ctx context.Context, st statement, info *flight.FlightInfo) error {
	ticket, err := pack(&pb.TicketStatementQuery{StatementHandle: []byte(appliedTicket)})
	if err == nil {
		info.Schema, info.Endpoint = noColumns, loneEndpoint(ticket)
		info.TotalRecords, err = st.execute(ctx)
	}
	return err
}

// GetSchema runs nothing.
func (s *service) GetSchema(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	command, err := parseDescriptor(descriptor)
	if err != nil {
		return nil, err
	}
	st, isStatement, err := s.statementOf(ctx, (*engine.Session).Prepare, command)
	if err != nil {
		return nil, err
	}
	if isStatement {
		return &flight.SchemaResult{Schema: s.resultSchema(st.Columns())}, nil
	}
	schema, err := listingSchema(command)
	return &flight.SchemaResult{Schema: schema}, err
}

// DoGet only reads, so a client may repeat it.
func (s *service) DoGet(ticket *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	if isBlobTicket(ticket.Ticket) {
		return s.sendBlobs(ticket.Ticket, stream)
	}
	command, err := parseCommand(ticket.Ticket)
	if err != nil {
		return err
	}
	if c, ok := command.(*pb.CommandGetSqlInfo); ok {
		return s.sendSQLInfo(c.Info, stream)
	}
	if schemaOfListing(command) != nil {
		return s.sendListing(command, stream)
	}
	r, err := s.resultOf(stream.Context(), command)
	if err != nil {
		return err
	}
	r.rights = s.rightsOf(stream.Context())
	return r.send(stream)
}

func (s *service) resultOf(ctx context.Context, command proto.Message) (*result, error) {
	if c, ok := command.(*pb.TicketStatementQuery); ok {
		if string(c.StatementHandle) == appliedTicket {
			return rowsResult(noColumns, &vector.Batch{}), nil
		}
		return s.redeem(ctx, c.StatementHandle)
	}
	st, isStatement, err := s.statementOf(ctx, (*engine.Session).Prepare, command)
	switch {
	case err != nil:
		return nil, err
	case !isStatement:
		return nil, refuse(command)
	case st.IsUpdate():
		return nil, fault.Invalidf("a ticket may only read; send this statement in a command descriptor to get_flight_info")
	}
	p, err := s.pin(ctx, st)
	if err != nil {
		return nil, err
	}
	return p.result(ctx, 0, p.release)
}
