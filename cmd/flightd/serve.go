package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime/pprof"
	"slices"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/flightsql"
	"github.com/flightd/flightd/internal/console"
	"github.com/flightd/flightd/internal/demo"
	"github.com/flightd/flightd/internal/metrics"
	"github.com/flightd/flightd/internal/version"
	"github.com/flightd/flightd/internal/web"
)

type serveFlags struct {
	warehouse  warehouseFlags
	security   securityFlags
	tickets    ticketFlags
	urls       blobURLFlags
	operation  operationFlags
	uploads    uploadFlags
	listen     string
	demo       bool
	cpuProfile string
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a warehouse over Arrow Flight SQL",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.serve(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:32010", "the `address` to serve on; port 0 picks a free one")
	flags.BoolVar(&f.demo, "demo", false, "add example tables, in a temporary warehouse unless --warehouse is given")
	flags.StringVar(&f.cpuProfile, "cpu-profile", "", "write a CPU profile to this `file` on exit")
	cmd.Flag("cpu-profile").Hidden = true
	useEnvironment(cmd, slices.Concat(f.warehouse.register(cmd), f.security.register(cmd), f.operation.register(cmd),
		f.tickets.register(cmd), f.urls.register(cmd), f.uploads.register(cmd), []string{"listen", "demo"})...)
	return cmd
}

func (f *serveFlags) serve(ctx context.Context, out, logOut io.Writer) error {
	if f.demo && f.warehouse.readOnly {
		return errors.New("--demo adds tables, which --read-only forbids")
	}
	go prime()
	served, err := f.warehouse.readCatalogs()
	if err != nil {
		return err
	}
	key, err := f.tickets.open(served)
	if err != nil {
		return err
	}
	staging, err := f.uploads.config(key)
	if err != nil {
		return err
	}
	if err := f.operation.check(); err != nil {
		return err
	}
	log, err := f.operation.openLog(logOut)
	if err != nil {
		return err
	}
	defer log.Flush()
	secure, err := f.security.open(served...)
	if err != nil {
		return err
	}
	listener, err := f.security.listen("listen", f.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	var webListener net.Listener
	if f.demo || f.operation.http != "" {
		if webListener, err = f.security.listen("http", cmp.Or(f.operation.http, "127.0.0.1:0")); err != nil {
			return err
		}
		defer webListener.Close()
	}
	if f.demo && f.warehouse.dir == "" {
		if f.warehouse.dir, err = os.MkdirTemp("", "flightd-demo-"); err != nil {
			return err
		}
		defer os.RemoveAll(f.warehouse.dir)
	}
	f.warehouse.dir = cmp.Or(f.warehouse.dir, defaultWarehouse)
	measures := metrics.New()
	f.operation.activity.Log, f.operation.activity.Observe = log.Logger, measures.Observe
	urls, err := f.blobURLs(webListener, secure, key, measures)
	if err != nil {
		return err
	}
	w, err := f.warehouse.open(f.operation.activity)
	if err != nil {
		return err
	}
	defer w.engine.Close()
	w.engine.AcceptUploads(staging)
	addGauges(measures, w, log)
	greeting := fmt.Sprintf("flightd serves %s at %s://%s\n", f.warehouse.dir, secure.scheme(), listener.Addr())
	if webListener != nil {
		greeting += fmt.Sprintf("Metrics are at %s://%s/metrics\n", secure.webScheme(), webListener.Addr())
		routes := f.operation.newWeb(ctx, secure, measures)
		if urls != nil {
			routes.HandleBlobs(urls, w.engine, func() bool { return ctx.Err() != nil })
		}
		serveCatalog(ctx, routes, w.engine, secure, measures)
		routes.HandleUploads(web.Uploads{Engine: w.engine, StallTime: f.operation.server.StallTime, Draining: ctx.Done()})
		routes.HandleFiles(web.Files{
			Engine: w.engine, StallTime: f.operation.server.StallTime, Draining: ctx.Done(), MaxSize: staging.MaxSize, Sent: measures.SentBytes.Add,
		})
		console.Handle(routes, console.Config{
			Engine: w.engine, Logins: secure.logins, FailedLogin: measures.FailedLogins.Inc,
			Delivery: web.Delivery{StallTime: f.operation.server.StallTime, Draining: ctx.Done(), Sent: measures.SentBytes.Add},
		})
		greeting += fmt.Sprintf("The console is at %s://%s/\n", secure.webScheme(), webListener.Addr())
		defer serveInBackground(ctx, routes, webListener)()
	}
	if f.demo {
		if err := demo.Build(ctx, w.engine); err != nil {
			return err
		}
		if secure == (security{}) { // they have no login and no TLS
			greeting += demo.Instructions(listener.Addr().String())
		}
	}
	if f.cpuProfile != "" {
		stop, err := startProfile(f.cpuProfile)
		if err != nil {
			return err
		}
		defer stop()
	}
	fmt.Fprint(out, greeting)
	config := flightsql.Config{Engine: w.engine, Budget: w.budget, Version: version.String(), Metrics: measures, Limits: f.operation.server}
	config.Logins, config.TLS = secure.logins, secure.tls
	config.Key, config.TicketLifetime = key, f.tickets.lifetime
	return flightsql.Serve(ctx, listener, config)
}

func startProfile(path string) (stop func(), err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		file.Close()
		return nil, err
	}
	return func() {
		pprof.StopCPUProfile()
		file.Close()
	}, nil
}
