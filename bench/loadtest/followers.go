package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
)

// settleTime is how long the followers get for the last commit.
const settleTime = time.Second

// runFollowers times paced single-row commits to an empty table: first alone, and then with
// followers, for each of which it also times every row from its acknowledgement.
func runFollowers(ctx context.Context) (map[string]any, error) {
	writer, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	alone, _, err := writer.commitPaced(0)
	if err != nil {
		return nil, err
	}
	following, stop := context.WithCancel(ctx)
	defer stop()
	var group sync.WaitGroup
	all := make([]*follower, *followers)
	for i := range all {
		if all[i], err = newFollower(following); err != nil {
			return nil, err
		}
		group.Go(all[i].receive)
	}
	time.Sleep(settleTime)
	followed, acknowledged, err := writer.commitPaced(int64(len(alone)))
	if err != nil {
		return nil, err
	}
	time.Sleep(settleTime)
	stop()
	group.Wait()
	var delays []float64
	for _, f := range all {
		arrived, err := f.arrivals(len(alone) + len(followed))
		if err != nil {
			return nil, err
		}
		for i, at := range acknowledged {
			delays = append(delays, arrived[len(alone)+i].Sub(at).Seconds())
		}
	}
	return map[string]any{
		"commits": len(followed), "commit": quantile(alone, 0.5), "commit_followed": quantile(followed, 0.5),
		"p50": quantile(delays, 0.5), "p99": quantile(delays, 0.99),
	}, nil
}

func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	return values[int(q*float64(len(values)))]
}

// commitPaced inserts ids from first on, and returns how long each took and when it was acknowledged.
func (c *client) commitPaced(first int64) (seconds []float64, acknowledged []time.Time, err error) {
	pace := time.NewTicker(time.Duration(float64(time.Second) / *rate))
	defer pace.Stop()
	for start := time.Now(); time.Since(start) < *duration/2; <-pace.C {
		began := time.Now()
		if err := c.insert(first + int64(len(seconds))); err != nil {
			return nil, nil, err
		}
		seconds, acknowledged = append(seconds, time.Since(began).Seconds()), append(acknowledged, time.Now())
	}
	return seconds, acknowledged, nil
}

// follower keeps its messages as they arrive, and decodes them after the run.
type follower struct {
	stream   flight.FlightService_DoGetClient
	messages []*flight.FlightData
	times    []time.Time
	ended    error
	decoded  int
}

func newFollower(ctx context.Context) (*follower, error) {
	c, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	text := fmt.Appendf(nil, "SELECT * FROM paimon_follow('%s', exact => %t)", *table, *exact)
	info, err := c.service.GetFlightInfo(ctx, &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: text})
	if err != nil {
		return nil, err
	}
	stream, err := c.service.DoGet(ctx, info.Endpoint[0].Ticket)
	return &follower{stream: stream}, err
}

func (f *follower) receive() {
	for {
		message, err := f.stream.Recv()
		if f.ended = err; err != nil {
			return
		}
		f.messages, f.times = append(f.messages, message), append(f.times, time.Now())
	}
}

// Recv replays the messages.
func (f *follower) Recv() (*flight.FlightData, error) {
	if f.decoded == len(f.messages) {
		return nil, io.EOF
	}
	f.decoded++
	return f.messages[f.decoded-1], nil
}

// arrivals returns when each of so many ids came. Each must have come once.
func (f *follower) arrivals(count int) ([]time.Time, error) {
	reader, err := flight.NewRecordReader(f)
	if err != nil {
		return nil, errors.Join(err, f.ended)
	}
	defer reader.Release()
	arrived := make([]time.Time, count)
	for reader.Next() {
		ids := reader.RecordBatch().Column(2).(*array.Int64)
		for row, id := range ids.Int64Values() {
			if ids.IsNull(row) { // the mark of a snapshot
				continue
			}
			if id >= int64(count) || !arrived[id].IsZero() {
				return nil, fmt.Errorf("a follower got the id %d, which it had or which was not inserted", id)
			}
			arrived[id] = f.times[f.decoded-1]
		}
	}
	if id := slices.IndexFunc(arrived, time.Time.IsZero); id >= 0 {
		return nil, errors.Join(fmt.Errorf("a follower did not get the id %d", id), reader.Err(), f.ended)
	}
	return arrived, nil
}
