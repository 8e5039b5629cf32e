package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	server "github.com/flightd/flightd/flightsql"
	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/shell"
	"github.com/flightd/flightd/internal/types"
)

const connectTime = 10 * time.Second

// remote runs statements on a server. A cookie holds its session.
type remote struct{ client *flightsql.Client }

func (f *remoteFlags) connect(cmd *cobra.Command) (*remote, error) {
	address, options, err := f.dialing(cmd)
	if err != nil {
		return nil, err
	}
	cookies := []flight.ClientMiddleware{flight.NewClientCookieMiddleware()}
	client, err := flightsql.NewClient("passthrough:///"+address, nil, cookies,
		append(options, grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))...)
	if err != nil {
		return nil, err
	}
	// This call fetches the cookie, so that the first statement may be USE or SET.
	ctx, cancel := context.WithTimeout(cmd.Context(), connectTime)
	defer cancel()
	if _, err := client.GetCatalogs(ctx); err != nil {
		client.Close()
		if status.Code(err) == codes.Unauthenticated {
			return nil, fmt.Errorf("cannot log in to %s: %w", f.url, withoutStatus(err))
		}
		return nil, fmt.Errorf("cannot reach %s: %w", f.url, withoutStatus(err))
	}
	return &remote{client}, nil
}

func (r *remote) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = r.client.CloseSession(ctx, &flight.CloseSessionRequest{}) // else it expires
	r.client.Close()
}

func (r *remote) run(ctx context.Context, text string, out shell.Result) error {
	if out.WantsPreviews() {
		ctx = metadata.AppendToOutgoingContext(ctx, server.PreviewHeader, "true")
	}
	info, err := r.client.Execute(ctx, text)
	if err != nil {
		return withoutStatus(err)
	}
	schema, err := flight.DeserializeSchema(info.Schema, arrowmemory.DefaultAllocator)
	if err != nil {
		return err
	}
	if schema.NumFields() == 0 {
		out.Updated(info.TotalRecords)
		return nil
	}
	columns, err := arrowconv.ImportFields(schema.Fields())
	if err != nil {
		return err
	}
	for i := range columns {
		columns[i].Type = withBlobs(columns[i].Type, schema.Field(i).Type)
	}
	if err := out.Begin(columns, string(info.AppMetadata) == server.FollowsMetadata); err != nil {
		return err
	}
	for _, endpoint := range info.Endpoint {
		if err := r.fetch(ctx, endpoint.Ticket, out); err != nil {
			return withoutStatus(err)
		}
	}
	return nil
}

// withBlobs gives BLOB back to the parts of a type that came as large_binary.
func withBlobs(t *types.Type, sent arrow.DataType) *types.Type {
	if sent.ID() == arrow.LARGE_BINARY {
		return types.BlobType
	}
	if entries, ok := sent.(*arrow.MapType); ok {
		sent = entries.Elem()
	}
	nested, ok := sent.(arrow.NestedType)
	if !ok || nested.NumFields() != len(t.Fields) {
		return t
	}
	changed := *t
	changed.Fields = slices.Clone(t.Fields)
	for i, part := range nested.Fields() {
		changed.Fields[i].Type = withBlobs(t.Fields[i].Type, part.Type)
	}
	return &changed
}

func (r *remote) fetch(ctx context.Context, ticket *flight.Ticket, out shell.Result) error {
	reader, err := r.client.DoGet(ctx, ticket)
	if err != nil {
		return err
	}
	defer reader.Release()
	const batchBytes = 16 << 30 // above what the largest message of plain types becomes
	for reader.Next() {
		b, err := arrowconv.Import(reader.RecordBatch(), 0, memory.NewBudget(batchBytes).Reserve("a batch"))
		if err != nil {
			return err
		}
		if err := out.Write(b); err != nil {
			return err
		}
	}
	return reader.Err()
}

// withoutStatus leaves the server's own words.
func withoutStatus(err error) error {
	var fromGRPC interface{ GRPCStatus() *status.Status }
	if errors.As(err, &fromGRPC) {
		return errors.New(fromGRPC.GRPCStatus().Message())
	}
	return err
}
