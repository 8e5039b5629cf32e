package web

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/fault"
)

var statuses = map[fault.Kind]int{
	fault.Internal:        http.StatusInternalServerError,
	fault.Invalid:         http.StatusBadRequest,
	fault.NotFound:        http.StatusNotFound,
	fault.Exists:          http.StatusConflict,
	fault.Unsupported:     http.StatusNotImplemented,
	fault.Limit:           http.StatusTooManyRequests,
	fault.Conflict:        http.StatusConflict,
	fault.Corrupt:         http.StatusInternalServerError,
	fault.Denied:          http.StatusForbidden,
	fault.Unauthenticated: http.StatusUnauthorized,
	fault.Unavailable:     http.StatusServiceUnavailable,
}

// Fail answers a request with an error's status and text.
func Fail(w http.ResponseWriter, err error) {
	status := statuses[fault.KindOf(err)]
	switch {
	case errors.Is(err, activity.ErrStopping), errors.Is(err, context.Canceled):
		status = http.StatusServiceUnavailable
	case errors.Is(err, context.DeadlineExceeded):
		status = http.StatusRequestTimeout
	case status == http.StatusInternalServerError:
		slog.Error("request failed", "error", err)
	}
	http.Error(w, err.Error(), status)
}
