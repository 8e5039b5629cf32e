package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/importer"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// remoteImport is an importer.Destination on a server.
type remoteImport struct{ client *flightsql.Client }

var errOutcomeUnknown = errors.New("the server had all rows, but did not say whether it committed them; look at the table before importing again")

// withKind leaves the server's own words, and the kinds that an import acts on.
func withKind(err error) error {
	if kind, ok := map[codes.Code]fault.Kind{codes.NotFound: fault.NotFound, codes.AlreadyExists: fault.Exists}[status.Code(err)]; ok {
		return fault.New(kind, "%w", withoutStatus(err))
	}
	return withoutStatus(err)
}

func (r remoteImport) Query(ctx context.Context, text string) (rows [][]types.Value, err error) {
	info, err := r.client.Execute(ctx, text)
	for i := 0; err == nil && i < len(info.Endpoint); i++ {
		rows, err = r.appendRows(ctx, rows, info.Endpoint[i].Ticket)
	}
	return rows, withKind(err)
}

func (r remoteImport) appendRows(ctx context.Context, rows [][]types.Value, ticket *flight.Ticket) ([][]types.Value, error) {
	reader, err := r.client.DoGet(ctx, ticket)
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	for reader.Next() {
		b, err := arrowconv.Import(reader.RecordBatch(), 0, memory.NewBudget(1<<30).Reserve("a batch"))
		if err != nil {
			return nil, err
		}
		for i := range b.Len {
			rows = append(rows, b.Row(i))
		}
	}
	return rows, reader.Err()
}

// Load does not use arrow-go's ExecuteIngest, which ends the stream cleanly when its source fails.
func (r remoteImport) Load(ctx context.Context, l engine.Load) (int64, error) {
	// The call outlives Ctrl-C for a while, to learn that the server has cleaned up, or committed.
	const patience = 10 * time.Second
	call, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(patience, hangUp) })()
	stream, err := r.client.Client.DoPut(call)
	if err != nil {
		return 0, withKind(err)
	}
	out := &ingestStream{stream: stream}
	err = out.sendAll(importer.WithoutReferences(ctx, withExactTypes(l)))
	if err == nil {
		err = ctx.Err()
	}
	if err != nil && !out.broken {
		// A message that is not Arrow fails the load, and unlike a cancellation it is answered.
		defer time.AfterFunc(patience, hangUp).Stop()
		_ = stream.Send(&flight.FlightData{DataHeader: []byte("abort")})
		_, _ = stream.Recv()
		return 0, err
	}
	if err == nil {
		_ = stream.CloseSend() // Recv has any failure
	}
	answer, err := stream.Recv()
	if code := status.Code(err); !out.broken && (code == codes.Canceled || code == codes.Unavailable) {
		return 0, fmt.Errorf("%w: %w", errOutcomeUnknown, withoutStatus(err))
	} else if err != nil {
		return 0, withKind(err)
	}
	var result pb.DoPutUpdateResult
	err = proto.Unmarshal(answer.AppMetadata, &result)
	return result.RecordCount, err
}

func arrowFields(fields []types.Field) []arrow.Field {
	converted := make([]arrow.Field, len(fields))
	for i, f := range fields {
		converted[i] = arrowconv.Field(f.Name, f.Type.WithNotNull(false))
	}
	return converted
}

// withExactTypes spells out a new table's types if they would arrive as others.
func withExactTypes(l engine.Load) engine.Load {
	arriving, err := arrowconv.ImportFields(arrowFields(l.Fields))
	if spelled := types.RowOf(l.Fields...).String(); l.Create && err == nil && types.RowOf(arriving...).String() != spelled {
		options := map[string]string{engine.TypesOption: spelled}
		maps.Copy(options, l.Options)
		l.Options = options
	}
	return l
}

// ingestStream writes vectors straight into the messages of a bulk ingest.
type ingestStream struct {
	stream  flight.FlightService_DoPutClient
	encoder arrowconv.Encoder
	space   []byte
	broken  bool // the server has ended the call, and Recv says why
}

func (s *ingestStream) send(data *flight.FlightData) error {
	err := s.stream.Send(data)
	s.broken = errors.Is(err, io.EOF)
	return err
}

func (s *ingestStream) sendAll(l engine.Load) error {
	command, err := anypb.New(ingestCommand(l))
	if err != nil {
		return err
	}
	descriptor := &flight.FlightDescriptor{Type: flight.DescriptorCMD}
	if descriptor.Cmd, err = proto.Marshal(command); err != nil {
		return err
	}
	schema := ipc.GetSchemaPayload(arrow.NewSchema(arrowFields(l.Fields), nil), arrowmemory.DefaultAllocator)
	defer schema.Release()
	header := schema.Meta()
	defer header.Release()
	if err := s.send(&flight.FlightData{FlightDescriptor: descriptor, DataHeader: header.Bytes()}); err != nil {
		return err
	}
	return l.Rows(s.write)
}

func ingestCommand(l engine.Load) *pb.CommandStatementIngest {
	mode := &pb.CommandStatementIngest_TableDefinitionOptions{
		IfNotExist: pb.CommandStatementIngest_TableDefinitionOptions_TABLE_NOT_EXIST_OPTION_FAIL,
		IfExists: map[engine.IfExists]pb.CommandStatementIngest_TableDefinitionOptions_TableExistsOption{
			engine.Fail:    pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_FAIL,
			engine.Append:  pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_APPEND,
			engine.Replace: pb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_REPLACE,
		}[l.IfExists],
	}
	if l.Create {
		mode.IfNotExist = pb.CommandStatementIngest_TableDefinitionOptions_TABLE_NOT_EXIST_OPTION_CREATE
	}
	return &pb.CommandStatementIngest{TableDefinitionOptions: mode, Catalog: &l.Catalog, Schema: &l.Database, Table: l.Table, Options: l.Options}
}

func (s *ingestStream) write(b *vector.Batch) error {
	const messageBytes = 4 << 20
	b, err := withPayloads(b)
	for from := 0; err == nil && from < b.Len; {
		to, bound := arrowconv.Cut(b, from, messageBytes)
		var data flight.FlightData
		if data.DataHeader, data.DataBody, err = s.encoder.Encode(b.Slice(from, to), vector.Resize(&s.space, int(bound))); err == nil {
			err = s.send(&data)
		}
		from = to
	}
	return err
}

// withPayloads returns b with the bytes of the BLOBs that a cast has made.
func withPayloads(b *vector.Batch) (*vector.Batch, error) {
	plain := &vector.Batch{Len: b.Len}
	for _, v := range b.Columns {
		if v.Type.HasBlob() {
			bytes := vector.New(blob.AsBytes(v.Type))
			if err := blob.NewLoader(nil).LoadNested(context.Background(), bytes, v); err != nil {
				return nil, err
			}
			v = bytes
		}
		plain.Columns = append(plain.Columns, v)
	}
	return plain, nil
}
