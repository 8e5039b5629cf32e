package flightsql

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/fault"
)

// Only the end of its call frees a blocked RecvMsg. These are the two ways to bound the wait.

// statusWriter is gRPC's own stream, which can end a call before its handler returns.
type statusWriter interface {
	Method() string
	WriteStatus(*status.Status) error
}

// receiveOrEnd ends the call if it is cancelled or idle. It wakes no other thread, which
// would cost more than reading a few parameters does.
func receiveOrEnd(stream grpc.ServerStream, message any, idleTime time.Duration) error {
	ctx := stream.Context()
	end := func(why error) {
		call := grpc.ServerTransportStreamFromContext(ctx).(statusWriter)
		_ = call.WriteStatus(status.Convert(toStatus(call.Method(), why))) // the client may be gone
	}
	unwatch := context.AfterFunc(ctx, func() { end(context.Cause(ctx)) })
	idle := time.AfterFunc(idleTime, func() { end(idleUpload(idleTime)) })
	err := stream.RecvMsg(message)
	switch isLive, isInTime := unwatch(), idle.Stop(); {
	case !isInTime:
		return idleUpload(idleTime)
	case !isLive:
		return context.Canceled
	}
	return err
}

// receiveOrAbandon leaves the call open, for a handler that must clean up before it answers.
// After an error, message may still be written to.
func receiveOrAbandon(stream grpc.ServerStream, message any, idleTime time.Duration, stopped <-chan struct{}) error {
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer fault.Recover(&err)
		err = stream.RecvMsg(message)
	}()
	select {
	case err := <-done:
		return err
	case <-stopped:
		return context.Canceled
	case <-time.After(idleTime):
		return idleUpload(idleTime)
	}
}

func idleUpload(idleTime time.Duration) error {
	return activity.Overdue("the upload was idle for %s (--stall-timeout)", idleTime)
}
