package flightsql

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
)

// ingestHeader starts the name of a header that gives an option of a new table.
// ADBC has no other way to send one.
const ingestHeader = "ingest."

var whenExists = map[pb.CommandStatementIngest_TableDefinitionOptions_TableExistsOption]engine.IfExists{
	pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_APPEND:  engine.Append,
	pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_REPLACE: engine.Replace,
}

func (s *service) ingestCommand(ctx context.Context, c *pb.CommandStatementIngest, in *upload) (proto.Message, error) {
	if c.Temporary {
		return nil, fault.Unsupportedf("ingest into a temporary table")
	}
	session, err := s.newEngineSession(ctx, callSettings(ctx))
	if err != nil {
		return nil, err
	}
	mode := c.GetTableDefinitionOptions()
	load := engine.Load{
		Catalog: c.GetCatalog(), Database: cmp.Or(c.GetSchema(), session.Database()), Table: c.Table,
		Create:   mode.GetIfNotExist() == pb.CommandStatementIngest_TableDefinitionOptions_TABLE_NOT_EXIST_OPTION_CREATE,
		IfExists: whenExists[mode.GetIfExists()],
		Options:  ingestHeaders(ctx),
	}
	maps.Copy(load.Options, c.Options)
	return ingest(ctx, session, load, in)
}

func ingestHeaders(ctx context.Context) map[string]string {
	options := map[string]string{}
	headers, _ := metadata.FromIncomingContext(ctx)
	for name, values := range headers {
		if key, ok := strings.CutPrefix(name, ingestHeader); ok {
			options[key] = strings.Join(values, ",")
		}
	}
	return options
}

// ingestPath adds rows to a table that exists.
func (s *service) ingestPath(ctx context.Context, path []string, in *upload) (proto.Message, error) {
	session, err := s.newEngineSession(ctx, callSettings(ctx))
	if err != nil {
		return nil, err
	}
	if path, err = fullPath(session, path); err != nil {
		return nil, err
	}
	load := engine.Load{Database: path[len(path)-2], Table: path[len(path)-1], IfExists: engine.Append}
	if len(path) == 3 {
		load.Catalog = path[0]
	}
	return ingest(ctx, session, load, in)
}

func ingest(ctx context.Context, session *engine.Session, load engine.Load, in *upload) (proto.Message, error) {
	schema, err := in.open()
	if err != nil {
		return nil, err
	}
	if len(schema) == 0 {
		return nil, fault.Invalidf("the upload has no columns")
	}
	if load.Fields, err = arrowconv.ImportFields(schema); err != nil {
		return nil, err
	}
	for _, f := range schema {
		if holdsLargeBinary(f.Type) {
			load.Blobs = append(load.Blobs, f.Name)
		}
	}
	load.Rows = in.each
	rows, err := session.Load(ctx, load)
	return &pb.DoPutUpdateResult{RecordCount: rows}, err
}

// holdsLargeBinary reports whether t is large_binary, or a list or a map of it.
func holdsLargeBinary(t arrow.DataType) bool {
	switch nested := t.(type) {
	case *arrow.MapType:
		t = nested.ItemType()
	case arrow.ListLikeType:
		t = nested.Elem()
	}
	return t.ID() == arrow.LARGE_BINARY
}
