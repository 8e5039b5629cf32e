package flightsql

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/seal"
	"github.com/flightd/flightd/internal/vector"
)

// DefaultTicketLifetime is half the time for which Paimon keeps old snapshots by default.
const DefaultTicketLifetime = 30 * time.Minute

// A ticket is sealed, and holds the id under which its server caches the planned
// query, the number of its part, and a recipe in JSON.
const (
	idBytes    = 16
	ticketHead = idBytes + 2

	// A longer statement, with its parameters, stays on its server and has one ticket.
	maxTicketStatement = 64 << 10
	// maxTicketsBytes keeps a FlightInfo within what clients take.
	maxTicketsBytes = messageBytes
)

// recipe is all that a server needs to plan a ticket's query again.
type recipe struct {
	User     string        `json:",omitempty"`
	Text     string        `json:",omitempty"`
	Path     []string      `json:",omitempty"`
	Params   *vector.Batch `json:",omitempty"`
	Settings settings      `json:",omitempty"`
	Parts    int           `json:",omitempty"` // 0 if the statement is left out
	Basis    engine.Basis  `json:",omitzero"`
	Columns  []byte        `json:",omitempty"` // a digest of the result's schema
}

func columnsDigest(schema []byte) []byte {
	digest := sha256.Sum256(schema)
	return digest[:8]
}

// recipeOf returns the recipe of a planned query, and sets the number of its parts.
func recipeOf(st statement, p *planned, wanted int) ([]byte, error) {
	r := recipe{User: p.principal.Name}
	size := int64(len(st.text))
	if st.params != nil {
		size += st.params.Size(0, st.params.Len)
	}
	if p.parts = 1; size > maxTicketStatement {
		return json.Marshal(r)
	}
	if st.params != nil { // a copy leaves out what the vectors share with their upload
		r.Params = &vector.Batch{}
		for _, column := range st.params.Columns {
			r.Params.Columns = append(r.Params.Columns, vector.New(column.Type))
		}
		r.Params.Append(st.params)
	}
	r.Text, r.Path, r.Settings, r.Columns = st.text, st.path, st.wanted, columnsDigest(p.schema)
	for p.parts = p.query.Parts(wanted); ; {
		r.Parts, r.Basis = p.parts, p.query.Basis(p.parts)
		data, err := json.Marshal(r)
		if err != nil || p.parts == 1 || p.parts*len(data) <= maxTicketsBytes {
			return data, err
		}
		p.parts = max(1, maxTicketsBytes/len(data))
	}
}

// issue pins a query, and gives info its schema and endpoints. A plain Flight client
// may read only the first, so it gets several only if it asks.
func (s *service) issue(ctx context.Context, st statement, isPlain bool, info *flight.FlightInfo) error {
	p, err := s.pin(ctx, st)
	if err != nil {
		return err
	}
	wanted := engine.WantedParts(st.wanted)
	if _, asked := st.wanted[engine.EndpointsSetting]; isPlain && !asked {
		wanted = 1
	}
	recipe, err := recipeOf(st, p, wanted)
	if err != nil {
		p.release()
		return err
	}
	content := append(make([]byte, ticketHead, ticketHead+len(recipe)), recipe...)
	_, _ = rand.Read(content[:idBytes]) // never fails
	lifetime := p.query.Lasts(s.TicketLifetime)
	expires := time.Now().Add(lifetime).Truncate(time.Millisecond)
	s.tickets.keep(string(content[:idBytes]), p, lifetime)
	if info.Schema = p.schema; p.query.Follows() {
		info.AppMetadata = []byte(FollowsMetadata)
	}
	for part := range p.parts {
		binary.BigEndian.PutUint16(content[idBytes:], uint16(part))
		ticket, err := pack(&pb.TicketStatementQuery{StatementHandle: s.Key.Seal(s.ticketPurpose(), content, expires)})
		if err != nil {
			return err
		}
		info.Endpoint = append(info.Endpoint, &flight.FlightEndpoint{
			Ticket: &flight.Ticket{Ticket: ticket}, ExpirationTime: timestamppb.New(expires),
		})
	}
	return nil
}

// FollowsMetadata is the app_metadata of the FlightInfo of a query that follows a table.
const FollowsMetadata = "follows"

// ticketPurpose names the version, since another may read a recipe or cut a scan otherwise.
func (s *service) ticketPurpose() string { return "ticket " + s.Version }

// openTicket returns what a ticket holds.
func (s *service) openTicket(handle []byte) (id string, part int, recipe []byte, err error) {
	switch content, err := s.Key.Open(s.ticketPurpose(), handle, time.Now()); {
	case errors.Is(err, seal.ErrExpired):
		return "", 0, nil, fault.New(fault.NotFound, "the ticket has expired; run the query again")
	case err != nil:
		return "", 0, nil, fault.New(fault.NotFound,
			"the ticket is damaged, or was issued under another key (--ticket-key-file) or by another version; run the query again")
	default:
		return string(content[:idBytes]), int(binary.BigEndian.Uint16(content[idBytes:])), content[ticketHead:], nil
	}
}

// redeem returns a ticket's result. A cached plan serves only under the grants that it
// was made with; planning again checks those of today.
func (s *service) redeem(ctx context.Context, handle []byte) (*result, error) {
	id, part, data, err := s.openTicket(handle)
	if err != nil {
		return nil, err
	}
	p, isCached := s.tickets.find(id)
	if isCached && p.principal.Equal(callerOf(ctx).principal) {
		return p.result(ctx, part, func() { s.tickets.noteFetched(id, p, part) })
	}
	var r recipe
	switch err := json.Unmarshal(data, &r); {
	case err != nil:
		return nil, err
	case !callerOf(ctx).principal.Is(r.User):
		return nil, fault.New(fault.Denied, "the ticket belongs to another user")
	case r.Parts == 0:
		return nil, fault.New(fault.NotFound, "the statement is longer than the %d KiB that a ticket holds, and this server "+
			"does not have it; run the query again", maxTicketStatement>>10)
	}
	if p, err = s.replan(ctx, r); err != nil {
		return nil, err
	}
	return p.result(ctx, part, p.release)
}

var errTablesChanged = fault.New(fault.NotFound,
	"what the ticket reads has since expired, or was dropped, replaced, rolled back or closed to the user; run the query again")

// replan gives the rows that the recipe's query had, or an error.
func (s *service) replan(ctx context.Context, r recipe) (*planned, error) {
	ctx = r.Basis.Context(ctx)
	st := statement{text: r.Text, path: r.Path, params: r.Params, wanted: r.Settings}
	var p *planned
	var err error
	if st.session, err = s.restore(ctx, r.Settings, true); err == nil {
		err = st.prepareAgain(ctx)
	}
	if err == nil {
		p, err = s.pin(ctx, st)
	}
	switch kind := fault.KindOf(err); {
	case kind == fault.NotFound || kind == fault.Invalid: // it was valid once
		return nil, errTablesChanged
	case kind == fault.Denied:
		return nil, fault.New(fault.Denied, "the user may no longer read what the ticket reads")
	case err != nil:
		return nil, err
	}
	if !bytes.Equal(p.query.Basis(r.Parts).Digest, r.Basis.Digest) || !bytes.Equal(columnsDigest(p.schema), r.Columns) {
		p.release()
		return nil, errTablesChanged
	}
	p.parts = r.Parts
	return p, nil
}

func (st *statement) prepareAgain(ctx context.Context) (err error) {
	if st.path == nil {
		st.Statement, err = st.session.Prepare(ctx, st.text)
	} else {
		st.Statement, err = st.session.PrepareTable(ctx, st.path...)
	}
	return err
}
