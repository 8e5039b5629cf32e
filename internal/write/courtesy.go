package write

import (
	"context"
	"sync"
	"time"
)

// longestCourtesy covers a client's pause after a lost race, and its next attempt.
const longestCourtesy = 250 * time.Millisecond

// courtesy keeps this process from starving its REST catalog's clients, which need several round trips
// without a commit in between. When one has lost a race, statements hold back until one wins. They
// then have as long to themselves, so they never wait for more than half of the time.
type courtesy struct {
	mu        sync.Mutex
	isOwed    bool
	began     time.Time
	ended     chan struct{} // nil unless statements are holding back
	notBefore time.Time
}

// note is told how a client's commit went.
func (c *courtesy) note(won bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !won {
		c.isOwed = true
	} else {
		c.end()
	}
}

// end needs mu.
func (c *courtesy) end() {
	if c.ended != nil {
		close(c.ended)
		c.ended, c.notBefore = nil, time.Now().Add(time.Since(c.began))
	}
}

// extend comes before a statement's commit, outside the table's turn.
func (c *courtesy) extend(ctx context.Context) {
	c.mu.Lock()
	if c.isOwed && c.ended == nil && time.Now().After(c.notBefore) {
		c.isOwed, c.began, c.ended = false, time.Now(), make(chan struct{})
	}
	ended, deadline := c.ended, c.began.Add(longestCourtesy)
	c.mu.Unlock()
	if ended == nil {
		return
	}
	select {
	case <-ended:
	case <-ctx.Done():
	case <-time.After(time.Until(deadline)):
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.ended == ended {
			c.end()
		}
	}
}
