package storage

import (
	"errors"
	"strings"
)

// ErrUnknownOutcome marks a write whose request may still take effect, so that finding
// no file afterwards proves nothing.
var ErrUnknownOutcome = errors.New("the write may or may not take effect")

// IsObjectStore reports whether fs has only keys: a directory is there while it holds
// something, RemoveDir takes a request for each file, and MoveDir is refused.
func IsObjectStore(fs FS) bool { return strings.Contains(fs.URI("."), "://") }
