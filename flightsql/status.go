package flightsql

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/fault"
)

// maxStatusBytes keeps a message, which gRPC may triple by escaping it, inside
// the 8 KiB that C++ and Java clients allow for trailers.
const maxStatusBytes = 2000

var statusCodes = map[fault.Kind]codes.Code{
	fault.Internal:        codes.Internal,
	fault.Invalid:         codes.InvalidArgument,
	fault.NotFound:        codes.NotFound,
	fault.Exists:          codes.AlreadyExists,
	fault.Unsupported:     codes.Unimplemented,
	fault.Limit:           codes.ResourceExhausted,
	fault.Conflict:        codes.Aborted,
	fault.Corrupt:         codes.DataLoss,
	fault.Denied:          codes.PermissionDenied,
	fault.Unauthenticated: codes.Unauthenticated,
	fault.Unavailable:     codes.Unavailable,
}

// toStatus is the one place where a failure becomes a status.
func toStatus(method string, err error) error {
	if err == nil {
		return nil
	}
	var fromGRPC interface{ GRPCStatus() *status.Status }
	if errors.As(err, &fromGRPC) {
		return fromGRPC.GRPCStatus().Err()
	}
	if errors.Is(err, activity.ErrStopping) {
		return status.Error(codes.Unavailable, err.Error())
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return status.FromContextError(err).Err()
	}
	code := statusCodes[fault.KindOf(err)]
	if code == codes.Internal || code == codes.DataLoss {
		slog.Error("call failed", "method", method, "error", err)
	}
	message := err.Error()
	if len(message) > maxStatusBytes {
		// The start names the object and the end gives the cause.
		message = message[:maxStatusBytes/2] + " ... " + message[len(message)-maxStatusBytes/2:]
	}
	return status.Error(code, strings.ToValidUTF8(message, "?"))
}
