// Package fault gives an error a kind, so that every layer can say what sort
// of failure it met and one place can turn that into a client's status.
package fault

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Kind is the sort of a failure.
type Kind int

// The kinds. An error that carries none is Internal.
const (
	Internal        Kind = iota
	Invalid              // bad SQL or a bad value
	NotFound             // no such database or table
	Exists               // the thing to create is there already
	Unsupported          // valid, but flightd cannot do it correctly
	Limit                // a stated limit was reached
	Conflict             // another writer got in the way
	Corrupt              // a stored file is missing, cut or damaged
	Denied               // the server does not allow it
	Unauthenticated      // the caller has no valid login
	Unavailable          // a store or a catalog does not answer
)

type kindError struct {
	error
	kind Kind
}

func (e kindError) Unwrap() error { return e.error }

// New formats an error of the given kind; %w wraps as in fmt.Errorf.
func New(kind Kind, format string, args ...any) error {
	return kindError{fmt.Errorf(format, args...), kind}
}

// Invalidf reports bad SQL or a bad value.
func Invalidf(format string, args ...any) error { return New(Invalid, format, args...) }

// Corruptf reports a damaged file.
func Corruptf(format string, args ...any) error { return New(Corrupt, format, args...) }

// Unsupportedf refuses the feature that the format names.
func Unsupportedf(format string, args ...any) error {
	return New(Unsupported, "%s is not supported", fmt.Sprintf(format, args...))
}

// KindOf returns the outermost kind in the chain of err.
func KindOf(err error) Kind {
	var e kindError
	if errors.As(err, &e) {
		return e.kind
	}
	return Internal
}

// Recover turns a panic into *err. Every goroutine defers it, so that a bug
// fails one statement and not the server.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		slog.Error("panic", "cause", cause, "stack", string(debug.Stack()))
		*err = New(Internal, "internal error: %v", cause)
	}
}

// Suggest returns `; did you mean "x"?` for the candidate nearest to name, or
// nothing when none is near.
func Suggest(name string, candidates []string) string {
	const longestName = 256 // the distance is quadratic in the length
	if len(name) > longestName {
		return ""
	}
	best, bestDistance := "", 2*(max(2, len(name)/2)+1)
	for _, candidate := range candidates {
		d := 2 * levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if len(candidate) != len(name) { // of two as near, prefer the one that swapped letters would explain
			d++
		}
		if d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
