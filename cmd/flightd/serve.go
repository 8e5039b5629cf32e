package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/flightsql"
	"github.com/flightd/flightd/internal/demo"
	"github.com/flightd/flightd/internal/version"
)

// drainTime is how long running calls may go on after SIGINT or SIGTERM.
const drainTime = 10 * time.Second

type serveFlags struct {
	warehouse  warehouseFlags
	security   securityFlags
	tickets    ticketFlags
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
		RunE:  func(cmd *cobra.Command, _ []string) error { return f.serve(cmd.Context(), cmd.OutOrStdout()) },
	}
	f.warehouse.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:32010", "the `address` to serve on; port 0 picks a free one")
	flags.BoolVar(&f.demo, "demo", false, "add example tables, in a temporary warehouse unless --warehouse is given")
	flags.StringVar(&f.cpuProfile, "cpu-profile", "", "write a CPU profile to this `file` on exit")
	cmd.Flag("cpu-profile").Hidden = true
	useEnvironment(cmd, append(slices.Concat(f.security.register(cmd), f.tickets.register(cmd)),
		"warehouse", "allow-path", "memory-limit", "cache-size", "temp-dir", "read-only", "listen", "demo")...)
	return cmd
}

func (f *serveFlags) serve(ctx context.Context, out io.Writer) error {
	if f.demo && f.warehouse.readOnly {
		return errors.New("--demo adds tables, which --read-only forbids")
	}
	served := append([]string{cmp.Or(f.warehouse.dir, defaultWarehouse)}, f.warehouse.allowed...)
	key, err := f.tickets.open(served)
	if err != nil {
		return err
	}
	secure, err := f.security.open(served...)
	if err != nil {
		return err
	}
	listener, err := f.security.listen("listen", f.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	if f.demo && f.warehouse.dir == "" {
		if f.warehouse.dir, err = os.MkdirTemp("", "flightd-demo-"); err != nil {
			return err
		}
		defer os.RemoveAll(f.warehouse.dir)
	}
	f.warehouse.dir = cmp.Or(f.warehouse.dir, defaultWarehouse)
	engine, budget, err := f.warehouse.open()
	if err != nil {
		return err
	}
	defer engine.Close()
	greeting := fmt.Sprintf("flightd serves %s at %s://%s\n", f.warehouse.dir, secure.scheme(), listener.Addr())
	if f.demo {
		if err := demo.Build(ctx, engine); err != nil {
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
	config := flightsql.Config{Engine: engine, Budget: budget, Version: version.String(), Drain: drainTime}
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
