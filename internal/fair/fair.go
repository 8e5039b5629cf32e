// Package fair keeps long statements from starving short ones.
//
// While every core is busy, Go looks at the network only each 10 ms, and a call
// crosses it several times. runtime.Gosched does not help, as a runnable goroutine
// goes before the network. So a worker waits on a pipe that is ready: it resumes
// once the runtime has polled, behind whatever else has arrived.
//
// Nobody holds a turn while working or sending, so a stalled client delays no one.
package fair

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// slice is how long workers may keep the network waiting.
	slice = 300 * time.Microsecond
	// memory is how long workers go on yielding after two statements last met.
	memory = time.Second
	// fewRows are not worth a yield: their statement is likely a short one.
	fewRows = 1024
)

var (
	start   = time.Now()
	running atomic.Int32
	// Both are times since start.
	contendedUntil, nextYield atomic.Int64

	yielding           sync.Mutex
	pipeOut, pipeIn, _ = os.Pipe()
)

func now() int64 { return int64(time.Since(start)) }

// Enter counts a statement as running, until Leave. One that runs alone never yields.
func Enter() {
	if running.Add(1) > 1 {
		contendedUntil.Store(now() + int64(memory))
	}
}

// Leave ends what Enter began.
func Leave() { running.Add(-1) }

// Yield lets waiting calls run, if it is time to. Workers call it with each batch.
func Yield(rows int) {
	if rows < fewRows {
		return
	}
	began := now()
	if began > contendedUntil.Load() || began < nextYield.Load() {
		return
	}
	yielding.Lock()
	defer yielding.Unlock()
	if began < nextYield.Load() {
		return
	}
	awaitPoll()
	runtime.Gosched()
	// Under a flood of short statements, long ones still get a share.
	ended := now()
	nextYield.Store(ended + max(int64(slice), (ended-began)/2))
}

// awaitPoll parks until the runtime has polled the network. Without a pipe it does not.
func awaitPoll() {
	conn, err := pipeOut.SyscallConn()
	if err != nil {
		return
	}
	var token [1]byte
	written := 0
	_ = conn.Read(func(uintptr) (done bool) {
		if written > 0 {
			return true
		}
		written, _ = pipeIn.Write(token[:])
		return written == 0
	})
	_, _ = pipeOut.Read(token[:written])
}
