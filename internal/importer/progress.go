package importer

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Progress shows how much of the files has been read.
type Progress struct {
	Terminal io.Writer  // nil to show nothing
	Width    func() int // of the terminal
	read     atomic.Int64
}

const (
	redrawTime = 150 * time.Millisecond
	clearLine  = "\r\x1b[K"
)

// begin draws a bar until end is called, which erases it. A total of 0 is unknown.
func (p *Progress) begin(what string, total int64) (end func()) {
	if p.read.Store(0); p.Terminal == nil {
		return func() {}
	}
	var drawing sync.WaitGroup
	ended, start := make(chan struct{}), time.Now()
	drawing.Go(func() {
		for erase := ""; ; erase = clearLine {
			select {
			case <-ended:
				fmt.Fprint(p.Terminal, erase)
				return
			case <-time.After(redrawTime):
				line := progressLine(what, p.read.Load(), total, time.Since(start))
				fmt.Fprint(p.Terminal, clearLine, line[:min(len(line), max(p.Width()-1, 0))]) // one that wraps cannot be redrawn
			}
		}
	})
	return func() { close(ended); drawing.Wait() }
}

func progressLine(what string, read, total int64, taken time.Duration) string {
	if total == 0 {
		return what + " " + size(read)
	}
	const cells = 20
	read = min(read, total)
	share := float64(read) / float64(total)
	line := fmt.Sprintf("%s %3d%% [%-*s] %s of %s", what, int(100*share), cells, strings.Repeat("=", int(cells*share)), size(read), size(total))
	if read == total {
		return line + ", finishing"
	} else if read > 0 && taken > time.Second {
		return fmt.Sprintf("%s, %s left", line, (time.Duration(float64(taken)*(1-share)/share) + time.Second).Truncate(time.Second))
	}
	return line
}

// Write counts bytes as read.
func (p *Progress) Write(data []byte) (int, error) {
	p.read.Add(int64(len(data)))
	return len(data), nil
}
