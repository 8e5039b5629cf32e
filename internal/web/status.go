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

// StatusOf returns the status that answers an error.
func StatusOf(err error) int {
	switch {
	case errors.Is(err, activity.ErrStopping), errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusRequestTimeout
	}
	return statuses[fault.KindOf(err)]
}

// Fail answers a request with an error's status and text.
func Fail(w http.ResponseWriter, err error) {
	status := StatusOf(err)
	if status == http.StatusInternalServerError {
		slog.Error("request failed", "error", err)
	}
	http.Error(w, err.Error(), status)
}
