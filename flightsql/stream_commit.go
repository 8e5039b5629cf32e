package flightsql

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// committer cuts a streaming ingest into commits. One takes rows while the one before it is made.
type committer struct {
	table     *engine.Stream
	acks      *acks
	interval  time.Duration // or 0
	stallTime time.Duration
	stopping  <-chan struct{}
	applied   int64 // the writer's last number when the stream was opened

	landing chan error // gets the result of the commit under way, once that is acknowledged; nil without one
}

// run returns once no commit is under way.
func (c *committer) run(ctx context.Context, f *feed) (err error) {
	for err == nil {
		select {
		case d := <-f.deliveries:
			err = c.begin(ctx, f, d)
		case err = <-c.landing:
			c.landing = nil
		case <-c.stopping:
			err = activity.ErrStopping
		case <-c.acks.ended:
			err = c.acks.failure
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	if errors.Is(err, errStreamEnded) {
		err = nil
	}
	return cmp.Or(c.awaitLanding(), err)
}

// errStreamEnded is the clean end. io.EOF could also be in an error of storage.
var errStreamEnded = errors.New("the stream has ended")

func (c *committer) awaitLanding() (err error) {
	if c.landing != nil {
		err, c.landing = <-c.landing, nil
	}
	return err
}

// begin takes a message that arrives while no rows are waiting for a commit.
func (c *committer) begin(ctx context.Context, f *feed, d delivery) error {
	isRepeated := d.number != noNumber && d.number <= c.applied
	switch {
	case errors.Is(d.err, io.EOF):
		return errStreamEnded
	case d.err != nil:
		return d.err
	case d.rows != nil && !isRepeated:
		return c.commitFrom(ctx, f, d)
	case d.more:
		return nil
	}
	err := c.awaitLanding()
	if err == nil {
		c.acks.add(ack{Number: optional(d.number, noNumber), Repeated: isRepeated})
	}
	return err
}

// commitFrom takes rows, and returns when their commit is under way. An error ends the stream after it.
func (c *committer) commitFrom(ctx context.Context, f *feed, first delivery) error {
	landing, taken := make(chan error, 1), make(chan error, 1)
	go func() {
		var err error
		defer func() { landing <- err }()
		defer fault.Recover(&err)
		var number int64
		made, err := c.table.Commit(ctx, first.fields, func(sink vector.Sink) (int64, error) {
			last, err := c.take(ctx, f, first, sink)
			if err = cmp.Or(err, c.awaitLanding()); err == nil {
				number = last.number
				taken <- last.err
			}
			return number, err
		})
		if err == nil {
			c.acks.add(ack{optional(number, noNumber), optional(made.Snapshot, 0), made.Rows, made.Repeated})
		}
	}()
	select {
	case end := <-taken:
		c.landing = landing
		return end
	case err := <-landing:
		if len(taken) > 0 { // it was quick
			return cmp.Or(err, <-taken)
		}
		return err
	}
}

// take passes rows to sink until they are to be committed, and returns their last message. Its err
// is set if the stream ends there.
func (c *committer) take(ctx context.Context, f *feed, d delivery, sink vector.Sink) (delivery, error) {
	var timer <-chan time.Time
	if c.interval > 0 {
		timer = time.After(c.interval)
	}
	for isDue, stopping := false, c.stopping; ; {
		if d.rows != nil {
			if err := sink(d.rows); err != nil {
				return d, err
			}
			d.rows = nil
		}
		// Rows go on arriving while the commit before theirs is slow.
		if d.commit || isDue && !d.more && c.landing == nil {
			return d, nil
		}
		var stalled <-chan time.Time
		if c.interval == 0 || d.more {
			stalled = time.After(c.stallTime)
		}
		select {
		case next := <-f.deliveries:
			switch isEnd := errors.Is(next.err, io.EOF); {
			case isEnd && c.interval == 0:
				return d, fault.Invalidf(`the stream has no interval and ended without {"commit": true}, so its last rows are not committed`)
			case isEnd:
				d.err = errStreamEnded
				return d, nil
			case next.err != nil:
				return d, next.err
			}
			d = next
		case <-timer:
			isDue = true
		case <-stopping:
			isDue, stopping = c.interval > 0, nil
		case err := <-c.landing:
			if c.landing = nil; err != nil {
				return d, err
			}
		case <-stalled:
			return d, idleUpload(c.stallTime)
		case <-ctx.Done():
			return d, ctx.Err()
		}
	}
}
