package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/flightd/flightd/internal/cache"
)

const ballastBytes = 64 << 20

// ballast is never touched, so it takes no memory. The collector counts it as
// live and so lets that much more garbage build up, which Go has no setting for.
// Without it, the small heap of a first query is collected dozens of times.
var ballast []byte

// paceCollector leaves alone what GOGC and GOMEMLIMIT have set.
func paceCollector(memoryLimit int64, cached *cache.Cache) {
	const uncounted = 256 << 20 // workers' buffers, messages and garbage
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" && ballast == nil {
		ballast = make([]byte, ballastBytes)
		afterEachCollection(func() {
			heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
			metrics.Read(heap)
			debug.SetGCPercent(garbagePercent(int64(heap[0].Value.Uint64()), int64(heap[1].Value.Uint64()), cached.Usage().Bytes))
		})
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit + uncounted + int64(len(ballast)))
	}
}

// garbagePercent is Go's 100, but of a heap without the cached pages. They hold no pointers
// and cost a collection nothing. As much garbage again would double the process's memory,
// and have each statement fault in fresh pages.
func garbagePercent(live, withPointers, cached int64) int {
	room := max(live-cached, ballastBytes) + withPointers
	return int(min(100*room/max(live, 1)+1, 100))
}

func afterEachCollection(do func()) {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		do()
		afterEachCollection(do)
	}, struct{}{})
}
