// Package logging writes the log without ever making a statement wait for it.
package logging

import (
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxPendingBytes = 4 << 20
	// flushDelay gathers the lines of many short statements into one write.
	flushDelay = 20 * time.Millisecond
	closeTime  = time.Second
)

// Log is a logger whose lines are written in the background. While its output is
// blocked it keeps a bounded amount, and then drops lines and counts them.
type Log struct {
	*slog.Logger
	lines *buffer
}

// New returns a log in the format "text" or "json".
func New(out io.Writer, format string, level slog.Level) (*Log, error) {
	lines, options := &buffer{out: out}, &slog.HandlerOptions{Level: level}
	switch format {
	case "text":
		lines.log = slog.New(slog.NewTextHandler(lines, options))
	case "json":
		lines.log = slog.New(slog.NewJSONHandler(lines, options))
	default:
		return nil, fmt.Errorf("the log's format is text or json, not %q", format)
	}
	return &Log{lines.log, lines}, nil
}

// Dropped is the number of lines that were lost.
func (l *Log) Dropped() int64 { return l.lines.dropped.Load() }

// Flush writes what is pending, and gives up on a blocked output after a second.
func (l *Log) Flush() {
	done := make(chan struct{})
	go func() {
		defer close(done)
		l.lines.flush()
	}()
	select {
	case <-done:
	case <-time.After(closeTime):
	}
}

type buffer struct {
	out     io.Writer
	log     *slog.Logger
	dropped atomic.Int64

	mu      sync.Mutex
	pending []byte

	writing  sync.Mutex
	spare    []byte
	reported int64 // of dropped
}

// Write takes one whole line.
func (b *buffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.pending) >= maxPendingBytes {
		b.dropped.Add(1)
		return len(line), nil
	}
	if len(b.pending) == 0 {
		time.AfterFunc(flushDelay, b.flush)
	}
	b.pending = append(b.pending, line...)
	return len(line), nil
}

func (b *buffer) flush() {
	b.writing.Lock()
	defer b.writing.Unlock()
	b.mu.Lock()
	b.spare, b.pending = b.pending, b.spare[:0]
	b.mu.Unlock()
	if dropped := b.dropped.Load(); dropped > b.reported {
		b.log.Error("log lines were dropped, as nothing read them in time", "lines", dropped-b.reported)
		b.reported = dropped
	}
	if len(b.spare) > 0 {
		_, _ = b.out.Write(b.spare) // there is nowhere to report a broken log
	}
}
