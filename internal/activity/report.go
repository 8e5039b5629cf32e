package activity

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

// Outcome is how a statement ended.
type Outcome struct {
	Kind, Status string
	Duration     time.Duration
	Rows         int64
}

// statuses has the names that gRPC gives them, since those are what clients show.
var statuses = map[fault.Kind]string{
	fault.Internal:        "internal",
	fault.Invalid:         "invalid_argument",
	fault.NotFound:        "not_found",
	fault.Exists:          "already_exists",
	fault.Unsupported:     "unimplemented",
	fault.Limit:           "resource_exhausted",
	fault.Conflict:        "aborted",
	fault.Corrupt:         "data_loss",
	fault.Denied:          "permission_denied",
	fault.Unauthenticated: "unauthenticated",
}

func statusOf(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, ErrStopping):
		return "unavailable"
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, context.DeadlineExceeded):
		return "deadline_exceeded"
	}
	return statuses[fault.KindOf(err)]
}

// report leaves out an error's message, which can quote a literal, a parameter or a stored value.
func (r *Registry) report(s *Statement, err error) {
	now := time.Now()
	o := Outcome{Kind: s.Kind, Status: statusOf(err), Duration: now.Sub(s.started), Rows: s.Rows.Load()}
	if r.config.Observe != nil {
		r.config.Observe(o)
	}
	level, ctx := slog.LevelInfo, context.Background()
	if err != nil {
		level = slog.LevelWarn
	}
	if r.config.Log == nil || !r.config.Log.Enabled(ctx, level) {
		return
	}
	line := slog.NewRecord(now, level, "statement", 0) // Logger would look up the caller, which is slow
	line.AddAttrs(
		slog.Int64("id", s.ID), slog.String("user", s.User.Name), slog.String("client", s.client.Address),
		slog.String("kind", o.Kind), slog.String("status", o.Status), slog.Int64("rows", o.Rows),
		slog.Float64("duration_ms", float64(o.Duration.Microseconds())/1000), slog.String("text", s.Redact()),
	)
	if why := (reason{}); errors.As(err, &why) {
		line.AddAttrs(slog.String("reason", why.text))
	}
	_ = r.config.Log.Handler().Handle(ctx, line) // there is nowhere to report a broken log
}
