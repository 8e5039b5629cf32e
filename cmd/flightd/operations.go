package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flightd/flightd/flightsql"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/logging"
	"github.com/flightd/flightd/internal/metrics"
	"github.com/flightd/flightd/internal/web"
)

// operationFlags say how a server is limited and watched.
type operationFlags struct {
	*pflag.FlagSet
	activity            activity.Config
	server              flightsql.Limits
	logFormat, logLevel string
	http, metricsUser   string
	hosts               []string
}

// register returns the flags' names.
func (f *operationFlags) register(cmd *cobra.Command) (names []string) {
	f.FlagSet = pflag.NewFlagSet("", pflag.ContinueOnError)
	f.StringVar(&f.logFormat, "log-format", "text", "the log's `format`: text or json")
	f.StringVar(&f.logLevel, "log-level", "info", "the lowest `level` that is logged: debug, info, warn or error")
	f.StringVar(&f.http, "http", "", "serve the console, the REST catalog, blob URLs, /metrics and /healthz on this `address`")
	f.StringSliceVar(&f.hosts, "http-host", nil, "a `name` by which --http is reached, besides localhost and the certificate's")
	f.StringVar(&f.metricsUser, "metrics-user", "", "the `user` who may read /metrics without being an admin")
	f.IntVar(&f.activity.MaxRunning, "max-running", 1024, "the most statements that run at once; 0 for any number")
	f.IntVar(&f.activity.MaxRunningPerUser, "max-running-per-user", 512, "the same for one user")
	f.IntVar(&f.activity.MaxQueued, "max-queued", 1024, "the most statements that wait to run")
	f.DurationVar(&f.activity.QueueTime, "queue-time", 30*time.Second, "how long a statement waits to run; 0 for any time")
	f.IntVar(&f.activity.MaxStalledPerUser, "max-stalled-per-user", 256,
		"the most statements of one user whose clients have stopped reading or sending; 0 for any number")
	f.IntVar(&f.activity.MaxFollowers, "max-followers", 1024, "the most results of paimon_follow that are open at once; 0 for any number")
	f.DurationVar(&f.activity.Timeout, "statement-timeout", 0, "how long a statement may take (default: any time)")
	f.IntVar(&f.server.MaxConnections, "max-connections", 4096, "the most Flight connections; 0 for any number")
	f.Uint32Var(&f.server.MaxStreams, "max-streams", 2048, "the most calls at once on one connection; 0 for any number")
	f.DurationVar(&f.server.StallTime, "stall-timeout", flightsql.DefaultStallTime, "how long a stream may make no progress")
	f.DurationVar(&f.server.Drain, "drain-time", 10*time.Second, "how long running calls may go on after SIGINT or SIGTERM")
	cmd.Flags().AddFlagSet(f.FlagSet)
	f.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

func (f *operationFlags) check() (err error) {
	f.VisitAll(func(flag *pflag.Flag) {
		if kind, value := flag.Value.Type(), flag.Value.String(); (kind == "int" || kind == "duration") && value[0] == '-' {
			err = fmt.Errorf("--%s cannot be negative", flag.Name)
		}
	})
	if f.server.StallTime == 0 {
		return fault.Invalidf("--stall-timeout must be more than 0")
	}
	return err
}

// openLog makes the process's log.
func (f *operationFlags) openLog(out io.Writer) (*logging.Log, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return nil, fmt.Errorf("--log-level is debug, info, warn or error, not %q", f.logLevel)
	}
	log, err := logging.New(out, f.logFormat, level)
	if err != nil {
		return nil, fmt.Errorf("--log-format: %w", err)
	}
	signal.Ignore(syscall.SIGPIPE) // else the server would end with whatever reads its log
	slog.SetDefault(log.Logger)
	return log, nil
}

// addGauges adds what is read from the server's parts at each scrape.
func addGauges(m *metrics.Metrics, w *warehouse, log *logging.Log) {
	counts := w.engine.Activity().Counts
	m.Gauge("statements_running", "Statements that run.", func() int64 { return counts().Running })
	m.Gauge("statements_queued", "Statements that wait to run.", func() int64 { return counts().Queued })
	m.Gauge("statements_waiting", "Statements that wait for their clients.", func() int64 { return counts().Waiting })
	m.Gauge("followers", "Statements that follow a table.", func() int64 { return counts().Following })
	m.Gauge("memory_reserved_bytes", "Memory that statements and upkeep have reserved.", w.budget.Used)
	m.Gauge("memory_limit_bytes", "Memory that they may reserve.", w.budget.Limit)
	m.Gauge("cache_bytes", "What the cache holds.", func() int64 { return w.cache.Usage().Bytes })
	m.Counter("cache_hits_total", "Entries found in the cache.", func() int64 { return w.cache.Usage().Hits })
	m.Counter("cache_misses_total", "Entries not found in the cache.", func() int64 { return w.cache.Usage().Misses })
	m.Counter("spilled_bytes_total", "Bytes that joins, groups and sorts wrote to disk.", w.spilled.Load)
	m.Counter("commits_total", "Snapshots published, compactions included.", w.engine.Commits)
	m.Counter("log_dropped_lines_total", "Log lines lost because nothing read them.", log.Dropped)
}

// newWeb returns the HTTP routes of a server, which drains once ctx ends.
func (f *operationFlags) newWeb(ctx context.Context, secure security, m *metrics.Metrics) *web.Server {
	config := web.Config{TLS: secure.tls, Hosts: f.hosts}
	if secure.logins != nil {
		config.Authenticate = countingFailures(secure.logins.Request, m)
	}
	server := web.New(config)
	mayScrape := func(who *auth.Principal) bool { return who.Admin || f.metricsUser != "" && who.Is(f.metricsUser) }
	server.Handle("GET /metrics", mayScrape, m.Handler())
	server.HandleWithoutLogin("GET /healthz", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if ctx.Err() != nil {
			http.Error(w, "draining", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}))
	return server
}

func (s security) webScheme() string {
	if s.tls != nil {
		return "https"
	}
	return "http"
}

// serveInBackground goes on after ctx ends, so that a drain can be watched, until stop is called.
func serveInBackground(ctx context.Context, server *web.Server, listener net.Listener) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := server.Serve(ctx, listener); err != nil {
			slog.Error("the HTTP listener failed", "error", err)
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}
