package flightsql

import (
	"context"
	"encoding/json"
	"time"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/fault"
)

const (
	// maxUnsentAcks wait for a client that does not read. Then the oldest go, as each vouches for those before it.
	maxUnsentAcks = 1024
	// lastAcksTime is how long a stream that has failed waits for its client to take them.
	lastAcksTime = time.Second
)

// ack tells a client that all up to a number is durable. The first tells where its writer had got to.
type ack struct {
	Number   *int64 `json:"number"`
	Snapshot *int64 `json:"snapshot"`
	Rows     int64  `json:"rows"`
	Repeated bool   `json:"repeated"`
}

func optional(value, none int64) *int64 {
	if value == none {
		return nil
	}
	return &value
}

// acks sends from a goroutine of its own, so that no commit waits for the client.
type acks struct {
	unsent  chan ack
	ended   chan struct{}
	failure error // set before ended is closed
}

func startAcks(send func([]byte) error) *acks {
	a := &acks{unsent: make(chan ack, maxUnsentAcks), ended: make(chan struct{})}
	go func() {
		defer close(a.ended)
		defer fault.Recover(&a.failure)
		for next := range a.unsent {
			text, _ := json.Marshal(next) // numbers cannot fail
			if a.failure = send(text); a.failure != nil {
				return
			}
		}
	}()
	return a
}

// add has one caller at a time.
func (a *acks) add(next ack) {
	if len(a.unsent) == cap(a.unsent) {
		select {
		case <-a.unsent:
		default:
		}
	}
	a.unsent <- next
}

// finish sends what is left, and returns the error that the call ends with.
func (a *acks) finish(ctx context.Context, failure error) error {
	close(a.unsent)
	if failure == nil {
		<-a.ended
		return a.failure
	}
	defer time.AfterFunc(lastAcksTime, func() { activity.ClientOf(ctx).HangUp(failure) }).Stop()
	<-a.ended
	return failure
}
