// Command loadtest sends single-row INSERTs or prepared lookups to a Flight server,
// each client on its own connection and one statement at a time. It can also time followers
// of the table. It prints a JSON report.
//
// Inserted ids are first, first+1, ... without gaps, so that a table can be checked.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
)

var (
	server    = flag.String("server", "", "the server's URL")
	table     = flag.String("table", "", "a table of (id BIGINT, name STRING, amount DOUBLE)")
	clients   = flag.Int("clients", 1, "concurrent clients")
	first     = flag.Int64("first", 0, "the first id; with -lookup, the seed")
	lookup    = flag.String("lookup", "", "a query to send instead, whose parameter and first column are a BIGINT key")
	followers = flag.Int("followers", 0, "clients that follow the table, while one inserts at -rate")
	exact     = flag.Bool("exact", false, "whether they ask for exact changes")
	rate      = flag.Float64("rate", 0, "lookups a second, at random times; 0 is as many as possible")
	count     = flag.Int64("count", 10_000_000, "the most statements to send; with -lookup, the number of keys")
	duration  = flag.Duration("duration", time.Hour, "how long to send for, at most")
)

// statementTimeout ends the wait for the statements in flight.
const statementTimeout = 5 * time.Minute

func main() {
	flag.Parse()
	debug.SetGCPercent(1000) // the server needs the cores
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, cancel := context.WithTimeout(context.Background(), *duration+statementTimeout)
	defer cancel()
	send := runInserts
	if *lookup != "" {
		send = runLookups
	} else if *followers > 0 {
		send = runFollowers
	}
	report, err := send(ctx)
	if err != nil {
		return err
	}
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		return err
	}
	report["cpu_seconds"] = time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	return json.NewEncoder(os.Stdout).Encode(report)
}

func runInserts(ctx context.Context) (map[string]any, error) {
	tasks, ctx := errgroup.WithContext(ctx)
	var taken, acknowledged atomic.Int64
	start := time.Now()
	for range *clients {
		tasks.Go(func() error {
			c, err := connect(ctx)
			if err != nil {
				return err
			}
			for time.Since(start) < *duration {
				n := taken.Add(1) - 1
				if n >= *count {
					break
				}
				if err := c.insert(*first + n); err != nil {
					return err
				}
				acknowledged.Add(1)
			}
			return nil
		})
	}
	err := tasks.Wait()
	return map[string]any{"statements": acknowledged.Load(), "seconds": time.Since(start).Seconds()}, err
}

type client struct {
	ctx     context.Context
	service flight.Client
	greeted bool
}

func connect(ctx context.Context) (*client, error) {
	// A fixed window spares both ends the pings by which gRPC measures a link.
	service, err := flight.NewClientWithMiddleware(strings.TrimPrefix(*server, "grpc://"), nil, nil,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(1<<20))
	return &client{ctx: ctx, service: service}, err
}

// insert sends a statement. It keeps the session that a server offers, as drivers do.
func (c *client) insert(id int64) error {
	text := fmt.Appendf(nil, "INSERT INTO %s VALUES (%d, 'name-%d', %d.5)", *table, id, id%1000, id%100)
	descriptor := &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: text}
	if c.greeted {
		_, err := c.service.GetFlightInfo(c.ctx, descriptor)
		return err
	}
	var header metadata.MD
	_, err := c.service.GetFlightInfo(c.ctx, descriptor, grpc.Header(&header))
	c.keepSession(header)
	return err
}

func (c *client) keepSession(header metadata.MD) {
	for _, token := range header.Get("authorization") {
		c.ctx = metadata.AppendToOutgoingContext(c.ctx, "authorization", token)
	}
	c.greeted = true
}
