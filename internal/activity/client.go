package activity

import (
	"context"
	"sync/atomic"

	"github.com/flightd/flightd/internal/memory"
)

// Client is the other end of one call, as a front end describes it.
type Client struct {
	Address string
	// Refusal, if set, is the answer to every statement that is not Urgent.
	Refusal error
	// HangUp, if set, ends the front end's waits for the client when the statement is cancelled.
	HangUp context.CancelCauseFunc
	// Memory, if set, is the account that the call's own buffers draw on. The statement shares it.
	Memory *memory.Budget
	// Ticket names what the call fetches, for CancelTickets.
	Ticket []byte

	waits   atomic.Int32
	moved   atomic.Int64
	follows atomic.Bool
}

type clientKey struct{}

// WithClient returns the context for the statements of a call.
func WithClient(ctx context.Context, c *Client) context.Context {
	return context.WithValue(ctx, clientKey{}, c)
}

// ClientOf returns the client of a call, or a blank one outside any.
func ClientOf(ctx context.Context) *Client {
	if c, ok := ctx.Value(clientKey{}).(*Client); ok {
		return c
	}
	return &Client{}
}

// BeginWait comes before sending or receiving a message.
func (c *Client) BeginWait() { c.waits.Add(1) }

// EndWait follows BeginWait, with the size of the message.
func (c *Client) EndWait(bytes int) {
	c.moved.Add(int64(bytes))
	c.waits.Add(-1)
}
