package engine

import "context"

// Settle does at once the compaction and expiry that writes have left to the
// background, and waits for them.
func (e *Engine) Settle(ctx context.Context) { e.writer.Settle(ctx) }

// Close stops background work. What is unfinished is taken up after a later write.
func (e *Engine) Close() {
	e.writer.Close()
	if e.uploads != nil {
		e.uploads.Close()
	}
}
