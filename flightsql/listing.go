package flightsql

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	tableType       = "TABLE"
	viewType        = "VIEW"
	maxPatternBytes = 4096
)

// row is one row of a listing.
type row = []types.Value

// schemaOfListing returns nil for a command that is not a listing.
func schemaOfListing(command proto.Message) *arrow.Schema {
	switch c := command.(type) {
	case *pb.CommandGetSqlInfo:
		return schema_ref.SqlInfo
	case *pb.CommandGetXdbcTypeInfo:
		return schema_ref.XdbcTypeInfo
	case *pb.CommandGetCatalogs:
		return schema_ref.Catalogs
	case *pb.CommandGetDbSchemas:
		return schema_ref.DBSchemas
	case *pb.CommandGetTableTypes:
		return schema_ref.TableTypes
	case *pb.CommandGetTables:
		if c.IncludeSchema {
			return schema_ref.TablesWithIncludedSchema
		}
		return schema_ref.Tables
	case *pb.CommandGetPrimaryKeys:
		return schema_ref.PrimaryKeys
	case *pb.CommandGetImportedKeys, *pb.CommandGetExportedKeys, *pb.CommandGetCrossReference:
		return schema_ref.CrossReference
	}
	return nil
}

func listingSchema(command proto.Message) ([]byte, error) {
	schema := schemaOfListing(command)
	if schema == nil {
		return nil, refuse(command)
	}
	return serialize(schema), nil
}

func (s *service) sendListing(command proto.Message, stream flight.FlightService_DoGetServer) error {
	schema := schemaOfListing(command)
	fields, err := arrowconv.ImportFields(schema.Fields())
	if err != nil {
		return err
	}
	return s.list(stream.Context(), command, func(rows []row) error {
		b := vector.NewBatch(fields)
		for _, r := range rows {
			b.AppendValues(r...)
		}
		return rowsResult(serialize(schema), b).send(stream)
	})
}

// list gives send a listing's rows. One that reads the catalog does so within a statement's
// limits. The others are small, and drivers need them to connect to a server that is full.
func (s *service) list(ctx context.Context, command proto.Message, send func([]row) error) error {
	work := func(ctx context.Context, _ *activity.Statement) error {
		rows, err := s.listRows(ctx, command)
		if err != nil {
			return err
		}
		held := s.Budget.For(ctx).Reserve("a listing")
		defer held.Release()
		if err := held.Resize(listingBytes(rows)); err != nil {
			return err
		}
		return send(rows)
	}
	switch command.(type) {
	case *pb.CommandGetDbSchemas, *pb.CommandGetTables, *pb.CommandGetPrimaryKeys:
		name := strings.TrimPrefix(string(command.ProtoReflect().Descriptor().Name()), "Command")
		return s.Engine.Activity().Run(ctx, activity.Request{
			User: callerOf(ctx).principal, Kind: "metadata", Step: "listing", Text: name, Redact: func() string { return name },
		}, work)
	}
	return work(ctx, nil)
}

// listingBytes counts text twice, since it is copied to be sent.
func listingBytes(rows []row) (size int64) {
	const cellBytes = 32
	for _, r := range rows {
		for _, cell := range r {
			text, _ := cell.(string)
			size += cellBytes + 2*int64(len(text))
		}
	}
	return size
}

// plainSession sees what the caller may, under no settings.
func (s *service) plainSession(ctx context.Context) *engine.Session {
	return s.Engine.NewSession(callerOf(ctx).principal)
}

func (s *service) listRows(ctx context.Context, command proto.Message) (rows []row, err error) {
	switch c := command.(type) {
	case *pb.CommandGetCatalogs:
		for _, name := range s.plainSession(ctx).Catalog().Names() {
			rows = append(rows, row{name})
		}
		return rows, nil
	case *pb.CommandGetXdbcTypeInfo:
		return arrowconv.TypeInfo(c.DataType), nil
	case *pb.CommandGetTableTypes:
		return []row{{tableType}, {viewType}}, nil
	case *pb.CommandGetDbSchemas:
		return s.listDatabases(ctx, c.Catalog, c.DbSchemaFilterPattern, func(_ context.Context, in catalog.Catalog, db string) ([]row, error) {
			return []row{{in.Name(), db}}, nil
		})
	case *pb.CommandGetTables:
		return s.listDatabases(ctx, c.Catalog, c.DbSchemaFilterPattern, func(ctx context.Context, in catalog.Catalog, db string) ([]row, error) {
			return s.listTables(ctx, c, in, db)
		})
	case *pb.CommandGetPrimaryKeys:
		return s.listDatabases(ctx, c.Catalog, nil, func(ctx context.Context, in catalog.Catalog, db string) ([]row, error) {
			return listPrimaryKeys(ctx, c, in, db)
		})
	}
	return nil, nil // Paimon has no foreign keys
}

func (s *service) listTables(ctx context.Context, c *pb.CommandGetTables, in catalog.Catalog, database string) (rows []row, err error) {
	typeOf, err := objectTypes(ctx, in, database, c.TableTypes)
	if err != nil {
		return nil, err
	}
	tables, err := matching(slices.Collect(maps.Keys(typeOf)), c.TableNameFilterPattern)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r := row{in.Name(), database, table, typeOf[table]}
		if c.IncludeSchema {
			r = append(r, string(s.tableSchema(ctx, in, database, table)))
		}
		rows = append(rows, r)
	}
	return rows, ctx.Err()
}

// objectTypes returns the type of each table and view that has a wanted one. An
// empty list wants all.
func objectTypes(ctx context.Context, in catalog.Catalog, database string, wanted []string) (map[string]string, error) {
	objects, err := catalog.Objects(ctx, in, database)
	typeOf := map[string]string{}
	for _, o := range objects {
		kind := tableType
		if o.IsView {
			kind = viewType
		}
		isKind := func(name string) bool {
			return strings.EqualFold(name, kind) || !o.IsView && strings.EqualFold(name, "BASE TABLE")
		}
		if len(wanted) == 0 || slices.ContainsFunc(wanted, isKind) {
			typeOf[o.Name] = kind
		}
	}
	return typeOf, err
}

// tableSchema gives a table that cannot be read no columns, so that it does not
// fail the listing of the others. A query on it says what is wrong.
func (s *service) tableSchema(ctx context.Context, in catalog.Catalog, database, name string) []byte {
	columns, err := s.plainSession(ctx).Fields(ctx, in, database, name)
	if err != nil {
		return noColumns
	}
	origin := arrowconv.Origin{Catalog: in.Name(), Database: database, Table: name}
	fields := make([]arrow.Field, len(columns))
	for i, f := range columns {
		origin.Remarks = f.Comment
		fields[i] = arrowconv.Column(f.Name, f.Type, origin)
	}
	return serialize(arrow.NewSchema(fields, nil))
}

func listPrimaryKeys(ctx context.Context, c *pb.CommandGetPrimaryKeys, in catalog.Catalog, database string) (rows []row, err error) {
	if c.DbSchema != nil && *c.DbSchema != database {
		return nil, nil
	}
	tables, err := in.Tables(ctx, database)
	if err != nil || !slices.Contains(tables, c.Table) {
		return nil, err
	}
	table, err := in.Table(ctx, database, c.Table)
	if err != nil {
		return nil, err
	}
	for i, column := range table.Schema.PrimaryKeys {
		rows = append(rows, row{in.Name(), database, c.Table, column, int64(i + 1), catalog.PrimaryKeyName(c.Table)})
	}
	return rows, nil
}

// matching returns the names that are LIKE a pattern, sorted. Callers pass
// order_items unescaped, and ADBC reads only the first batch, so a name that
// equals the pattern comes first.
func matching(names []string, pattern *string) ([]string, error) {
	names = slices.Sorted(slices.Values(names))
	if pattern == nil {
		return names, nil
	}
	like, err := compileLike(*pattern)
	if err != nil {
		return nil, err
	}
	var exact, others []string
	for _, name := range names {
		if name == *pattern {
			exact = append(exact, name)
		} else if like.MatchString(name) {
			others = append(others, name)
		}
	}
	return append(exact, others...), nil
}

var likeToken = regexp.MustCompile(`(?s)\\[%_\\]|.`)

func compileLike(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxPatternBytes {
		return nil, fault.New(fault.Limit, "a name pattern may have %d bytes", maxPatternBytes)
	}
	return regexp.Compile(`(?s)^` + likeToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch {
		case token == "%":
			return ".*"
		case token == "_":
			return "."
		case len(token) == 2 && token[0] == '\\':
			token = token[1:]
		}
		return regexp.QuoteMeta(token)
	}) + `$`)
}
