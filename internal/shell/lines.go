package shell

import (
	"bufio"
	"bytes"
	"context"
	"io"
)

// lineReader keeps a read that cannot be cancelled from keeping Ctrl-C from working.
type lineReader struct {
	in      *bufio.Reader
	reading chan typed // not nil while a read is under way
}

type typed struct {
	text string
	err  error
}

func newLineReader(in io.Reader) *lineReader { return &lineReader{in: bufio.NewReaderSize(in, 64<<10)} }

// read returns a line with its ending. A read that ctx interrupts serves the next call.
func (r *lineReader) read(ctx context.Context) (string, error) {
	if r.reading == nil {
		if buffered, _ := r.in.Peek(r.in.Buffered()); bytes.IndexByte(buffered, '\n') >= 0 {
			return r.in.ReadString('\n')
		}
		r.reading = inBackground(func() (string, error) { return r.in.ReadString('\n') })
	}
	select {
	case <-ctx.Done():
		return "", errCancelled
	case line := <-r.reading:
		r.reading = nil
		return line.text, line.err
	}
}

func inBackground(read func() (string, error)) chan typed {
	done := make(chan typed, 1)
	go func() {
		text, err := read()
		done <- typed{text, err}
	}()
	return done
}
