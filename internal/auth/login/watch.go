package login

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// watchInterval is the longest that a change to a file goes unnoticed.
	watchInterval = 500 * time.Millisecond
	// complaintInterval is how often a file that stays damaged is logged.
	complaintInterval = time.Minute
)

// watched is a value made from files, and made again when their content changes. While they are
// damaged it keeps the last good value.
type watched[T any] struct {
	what  string
	paths []string
	read  func(path string) ([]byte, error)
	parse func(contents [][]byte) (T, error)

	latest atomic.Pointer[reading[T]]

	mu         sync.Mutex
	complained time.Time // zero while the files are good
}

type reading[T any] struct {
	value    T
	contents [][]byte
	checked  time.Time
}

func watch[T any](
	what string, read func(string) ([]byte, error), parse func([][]byte) (T, error), paths ...string,
) (*watched[T], error) {
	w := &watched[T]{what: what, paths: paths, read: read, parse: parse}
	first := &reading[T]{checked: time.Now()}
	if _, err := w.refresh(first); err != nil {
		return nil, fmt.Errorf("%s %s: %w", what, strings.Join(paths, ", "), err)
	}
	w.latest.Store(first)
	return w, nil
}

func (w *watched[T]) current() T {
	if last := w.latest.Load(); time.Since(last.checked) < watchInterval {
		return last.value
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	next := *w.latest.Load()
	if time.Since(next.checked) < watchInterval {
		return next.value
	}
	next.checked = time.Now()
	changed, err := w.refresh(&next)
	switch {
	case err == nil && (changed || !w.complained.IsZero()):
		w.complained = time.Time{}
		slog.Info("reloaded the "+w.what, "files", w.paths)
	case err != nil && time.Since(w.complained) >= complaintInterval:
		w.complained = time.Now()
		slog.Error("cannot reload the "+w.what+"; the last good version stays in force", "files", w.paths, "error", err)
	}
	w.latest.Store(&next)
	return next.value
}

func (w *watched[T]) refresh(r *reading[T]) (changed bool, err error) {
	contents := make([][]byte, len(w.paths))
	for i, path := range w.paths {
		if contents[i], err = w.read(path); err != nil {
			return false, err
		}
	}
	if slices.EqualFunc(contents, r.contents, bytes.Equal) {
		return false, nil
	}
	value, err := w.parse(contents)
	if err == nil {
		r.value, r.contents = value, contents
	}
	return err == nil, err
}
