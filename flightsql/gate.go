package flightsql

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/flightd/flightd/internal/fault"
)

// What a caller who has not logged in can make the server hold.
const (
	maxHeaderBytes      = 64 << 10
	maxOpenRequestBytes = 4 << 10
	maxConnectTime      = 20 * time.Second
)

func (c Config) transportOptions() []grpc.ServerOption {
	options := []grpc.ServerOption{grpc.MaxHeaderListSize(maxHeaderBytes), grpc.ConnectionTimeout(maxConnectTime)}
	if c.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(c.TLS)))
	}
	return options
}

// gate registers services so that each call is admitted before its request is read. A unary
// interceptor comes too late for that: gRPC has taken the whole message by then.
type gate struct {
	server *grpc.Server
	// around surrounds every handler.
	around func(ctx context.Context, method string, handle func(context.Context) error) error
	// watch, if set, stands between a handler and its stream.
	watch func(contextStream) grpc.ServerStream
	// open is for a service that needs no login, and whose calls each have one small request.
	open bool
}

func (g gate) RegisterService(original *grpc.ServiceDesc, implementation any) {
	desc := *original
	desc.Methods, desc.Streams = slices.Clone(desc.Methods), slices.Clone(desc.Streams)
	for i, method := range desc.Methods {
		desc.Methods[i].Handler = g.unary("/"+desc.ServiceName+"/"+method.MethodName, method.Handler)
	}
	for i, stream := range desc.Streams {
		desc.Streams[i].Handler = g.stream("/"+desc.ServiceName+"/"+stream.StreamName, stream.Handler)
	}
	g.server.RegisterService(&desc, implementation)
}

func (g gate) unary(method string, handler grpc.MethodHandler) grpc.MethodHandler {
	return func(
		server any, ctx context.Context, receive func(any) error, interceptor grpc.UnaryServerInterceptor,
	) (response any, err error) {
		if g.open {
			receive = func(request any) error { return receiveSmall(ctx, request) }
		}
		err = g.around(ctx, method, func(ctx context.Context) (err error) {
			response, err = handler(server, ctx, receive, interceptor)
			return err
		})
		return response, err
	}
}

func (g gate) stream(method string, handler grpc.StreamHandler) grpc.StreamHandler {
	return func(server any, stream grpc.ServerStream) error {
		if g.open {
			stream = openStream{stream}
		}
		return g.around(stream.Context(), method, func(ctx context.Context) error {
			if g.watch != nil {
				return handler(server, g.watch(contextStream{stream, ctx}))
			}
			return handler(server, contextStream{stream, ctx})
		})
	}
}

type contextStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s contextStream) Context() context.Context { return s.ctx }

type openStream struct{ grpc.ServerStream }

func (s openStream) RecvMsg(request any) error { return receiveSmall(s.Context(), request) }

// frameReader is gRPC's own stream, which tells a message's size before it takes the message.
type frameReader interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
}

// receiveSmall reads a call's only request. gRPC has one limit on size for all services.
func receiveSmall(ctx context.Context, request any) error {
	frames := grpc.ServerTransportStreamFromContext(ctx).(frameReader)
	var header [5]byte // whether it is compressed, and its size
	if err := frames.ReadMessageHeader(header[:]); err != nil {
		return fault.Invalidf("the call has no request: %w", err)
	}
	size := binary.BigEndian.Uint32(header[1:])
	if header[0] != 0 || size > maxOpenRequestBytes {
		return fault.New(fault.Limit, "this service takes uncompressed requests of up to %d bytes", maxOpenRequestBytes)
	}
	data, err := frames.Read(int(size))
	if err != nil {
		return fault.Invalidf("the request is cut short: %w", err)
	}
	defer data.Free()
	if err := frames.ReadMessageHeader(header[:]); !errors.Is(err, io.EOF) {
		return fault.Invalidf("the call must end after one request")
	}
	if err := proto.Unmarshal(data.Materialize(), request.(proto.Message)); err != nil {
		return fault.Invalidf("malformed request: %w", err)
	}
	return nil
}
