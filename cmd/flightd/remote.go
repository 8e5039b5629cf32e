package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/shell"
	"github.com/flightd/flightd/internal/types"
)

const connectTime = 10 * time.Second

// remote runs statements on a server. A cookie holds its session.
type remote struct{ client *flightsql.Client }

func connect(ctx context.Context, url string) (*remote, error) {
	address, err := serverAddress(url)
	if err != nil {
		return nil, err
	}
	cookies := []flight.ClientMiddleware{flight.NewClientCookieMiddleware()}
	client, err := flightsql.NewClient("passthrough:///"+address, nil, cookies,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		return nil, err
	}
	// This call fetches the cookie, so that the first statement may be USE or SET.
	ctx, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	if _, err := client.GetCatalogs(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("cannot reach %s: %w", url, withoutStatus(err))
	}
	return &remote{client}, nil
}

func serverAddress(url string) (string, error) {
	scheme, address, hasScheme := strings.Cut(strings.TrimSuffix(url, "/"), "://")
	if !hasScheme {
		scheme, address = "grpc", scheme
	}
	if scheme != "grpc" && scheme != "grpc+tcp" {
		return "", fmt.Errorf("%w; use grpc://HOST:PORT", fault.Unsupportedf("a server at %s://", scheme))
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		return "", fmt.Errorf("--server takes grpc://HOST:PORT: %w", err)
	}
	return address, nil
}

func (r *remote) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = r.client.CloseSession(ctx, &flight.CloseSessionRequest{}) // else it expires
	r.client.Close()
}

func (r *remote) run(ctx context.Context, text string, out *shell.Printer) error {
	info, err := r.client.Execute(ctx, text)
	if err != nil {
		return withoutStatus(err)
	}
	schema, err := flight.DeserializeSchema(info.Schema, arrowmemory.DefaultAllocator)
	if err != nil {
		return err
	}
	if schema.NumFields() == 0 {
		return out.Updated(info.TotalRecords)
	}
	columns, err := arrowconv.ImportFields(schema.Fields())
	if err != nil {
		return err
	}
	for i := range columns {
		if schema.Field(i).Type.ID() == arrow.LARGE_BINARY {
			columns[i].Type = types.BlobType
		}
	}
	out.Begin(columns)
	for _, endpoint := range info.Endpoint {
		if err := r.fetch(ctx, endpoint.Ticket, out); err != nil {
			return withoutStatus(err)
		}
	}
	return out.End()
}

func (r *remote) fetch(ctx context.Context, ticket *flight.Ticket, out *shell.Printer) error {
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
