package flightsql

import (
	"context"
	"maps"
	"reflect"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// treeBytesPerByte estimates the memory of a parsed statement from its text.
const treeBytesPerByte = 16

// statement is an engine statement with what it needs to run. It is a value:
// binding parameters makes another.
type statement struct {
	*engine.Statement
	text    string
	path    []string // a table's name, in place of text
	params  *vector.Batch
	session *engine.Session // its own
	wanted  settings        // what session was made from
	initial settings        // what session held then
	schema  func() []byte   // of Columns, serialised once for all runs; may be nil
}

// statementOf returns the statement that a command names; ok is false for the
// commands that name none.
func (s *service) statementOf(ctx context.Context, prepare preparer, command proto.Message) (st statement, ok bool, err error) {
	switch c := command.(type) {
	case *pb.CommandStatementQuery:
		st, err = s.prepareWith(ctx, prepare, c.Query)
	case *pb.CommandPreparedStatementQuery:
		st, err = s.preparedStatement(ctx, c.PreparedStatementHandle)
	case *flight.FlightDescriptor:
		st, err = s.preparePath(ctx, c.Path)
	default:
		return st, false, nil
	}
	return st, true, err
}

func (s *service) newStatement(ctx context.Context) (st statement, err error) {
	st.wanted = callSettings(ctx)
	if st.session, err = s.newEngineSession(ctx, st.wanted); err == nil {
		st.initial = settingsOf(st.session)
	}
	return st, err
}

func (s *service) prepareText(ctx context.Context, text string) (statement, error) {
	return s.prepareWith(ctx, (*engine.Session).Prepare, text)
}

// preparer is Session.Prepare or Session.PrepareToRun.
type preparer func(*engine.Session, context.Context, string) (*engine.Statement, error)

func (s *service) prepareWith(ctx context.Context, prepare preparer, text string) (statement, error) {
	st, err := s.newStatement(ctx)
	if err != nil {
		return st, err
	}
	st.text = text
	st.Statement, err = prepare(st.session, ctx, text)
	prepared := st.Statement
	st.schema = sync.OnceValue(func() []byte { return s.resultSchema(prepared.Columns()) })
	return st, err
}

func (s *service) preparePath(ctx context.Context, path []string) (statement, error) {
	st, err := s.newStatement(ctx)
	if err != nil {
		return st, err
	}
	if st.path, err = fullPath(st.session, path); err == nil {
		st.Statement, err = st.session.PrepareTable(ctx, st.path...)
	}
	return st, err
}

// fullPath returns a path that has a database, and perhaps a catalog.
func fullPath(session *engine.Session, path []string) ([]string, error) {
	switch len(path) {
	case 1:
		return []string{session.Database(), path[0]}, nil
	case 2, 3:
		return path, nil
	}
	return nil, fault.Invalidf("a path is [catalog, database, table], [database, table] or [table], but this one has %d parts", len(path))
}

// fits reports whether st would be prepared the same way for this call, under the same grants.
func (st statement) fits(ctx context.Context) bool {
	return st.session.Principal().Equal(callerOf(ctx).principal) &&
		maps.Equal(st.wanted, callSettings(ctx)) && maps.Equal(st.initial, settingsOf(st.session))
}

func (st statement) bytes() int64 {
	size := treeBytesPerByte * int64(len(st.text))
	if st.params != nil {
		size += st.params.Size(0, st.params.Len)
	}
	return size
}

// execute applies an update, and returns the number of rows it wrote.
func (st statement) execute(ctx context.Context) (int64, error) {
	rows, err := st.Execute(ctx, st.params)
	if err != nil {
		return 0, err
	}
	return rows, callerOf(ctx).remember(st.initial, settingsOf(st.session))
}

// pin binds a query to the newest snapshots.
func (s *service) pin(ctx context.Context, st statement) (*planned, error) {
	query, err := st.Query(ctx, st.params)
	if err != nil {
		return nil, err
	}
	return &planned{
		query: query, schema: s.schemaOfRun(st, query.Columns()), principal: st.session.Principal(),
		compression: st.wanted[engine.CompressionSetting], messageBytes: st.wanted[engine.MessageSetting],
		parts: 1, bytes: st.bytes(), release: query.Close,
	}, nil
}

// schemaOfRun serialises anew only if the columns have changed since st was prepared.
func (s *service) schemaOfRun(st statement, columns []engine.Column) []byte {
	if st.schema != nil && reflect.DeepEqual(columns, st.Columns()) {
		return st.schema()
	}
	return s.resultSchema(columns)
}

func (s *service) resultSchema(columns []engine.Column) []byte {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		origin := arrowconv.Origin{Catalog: c.Catalog, Database: c.Database, Table: c.Table}
		fields[i] = arrowconv.Column(c.Name, c.Type, origin)
	}
	return serialize(arrow.NewSchema(fields, nil))
}
