package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/shell"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

type sqlFlags struct {
	warehouse warehouseFlags
	remote    remoteFlags
	command   string
	format    string
}

// runner runs one statement of a session, and prints what it gives.
type runner func(ctx context.Context, text string, out *shell.Printer) error

func newSQLCommand() *cobra.Command {
	var f sqlFlags
	cmd := &cobra.Command{
		Use:   "sql",
		Short: "Run SQL on a server, or on a warehouse without one",
		Long: "Run the statements given with -c, or else those on standard input, in one session.\n" +
			"The first that fails ends the run, with exit status 1. A query of paimon_follow prints\n" +
			"a table's changes until Ctrl-C.",
		Example: `  flightd sql --server grpc://127.0.0.1:32010 -c "SELECT * FROM demo.orders LIMIT 5"
  flightd sql --warehouse ./warehouse --format csv < report.sql
  flightd sql --format json -c "SELECT * FROM paimon_follow('demo.orders')"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.command, "command", "c", "", "the `SQL` to run: statements separated by semicolons")
	flags.StringVar(&f.format, "format", "table", "table, csv or json (JSON Lines)")
	useEnvironment(cmd, slices.Concat(f.warehouse.register(cmd), f.remote.register(cmd), []string{"format"})...)
	return cmd
}

func (f *sqlFlags) run(cmd *cobra.Command) error {
	onServer, err := f.remote.isChosen(cmd, &f.warehouse)
	if err != nil {
		return err
	}
	out, err := shell.NewPrinter(cmd.OutOrStdout(), f.format, isTerminal(cmd.OutOrStdout()))
	if err != nil {
		return err
	}
	statements, err := f.statements(cmd)
	if err != nil {
		return err
	}
	if onServer {
		server, err := f.remote.connect(cmd)
		if err != nil {
			return err
		}
		defer server.close()
		return runScript(cmd.Context(), server.run, statements, out)
	}
	f.warehouse.dir = cmp.Or(f.warehouse.dir, defaultWarehouse)
	w, err := f.warehouse.open(activity.Config{})
	if err != nil {
		return err
	}
	e := w.engine
	defer e.Close()
	defer e.Settle(cmd.Context()) // no server stays behind to do it
	return runScript(cmd.Context(), local{e.NewSession(auth.Everyone)}.run, statements, out)
}

func (f *sqlFlags) statements(cmd *cobra.Command) ([]string, error) {
	if cmd.Flag("command").Changed {
		return sql.Split(f.command)
	}
	if isTerminal(cmd.InOrStdin()) {
		fmt.Fprintln(cmd.ErrOrStderr(), "Reading SQL from standard input; Ctrl-D runs it.")
	}
	script, err := interruptible(cmd.Context(), func() ([]byte, error) { return io.ReadAll(cmd.InOrStdin()) })
	if err != nil {
		return nil, fmt.Errorf("reading standard input: %w", err)
	}
	return sql.Split(string(script))
}

func runScript(ctx context.Context, run runner, statements []string, out *shell.Printer) error {
	for i, text := range statements {
		switch err := run(ctx, text, out); {
		case err == nil:
		case ctx.Err() != nil && out.IsLive() && i == len(statements)-1: // the only way that it ends
			return out.End()
		case len(statements) > 1:
			return fmt.Errorf("statement %d: %w", i+1, err)
		default:
			return err
		}
	}
	return nil
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// local runs statements in this process.
type local struct{ session *engine.Session }

func (l local) run(ctx context.Context, text string, out *shell.Printer) (err error) {
	defer fault.Recover(&err)
	statement, err := l.session.Prepare(ctx, text)
	if err != nil {
		return err
	}
	if statement.IsUpdate() {
		rows, err := statement.Execute(ctx, nil)
		if err != nil {
			return err
		}
		return out.Updated(rows)
	}
	query, err := statement.Query(ctx, nil)
	if err != nil {
		return err
	}
	var columns []types.Field
	for _, c := range query.Columns() {
		columns = append(columns, types.Field{Name: c.Name, Type: c.Type})
	}
	if out.Begin(columns); query.Follows() {
		out.Live()
	}
	var mu sync.Mutex
	write := func(b *vector.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		return out.Write(b)
	}
	if err := query.Run(ctx, func() vector.Sink { return write }); err != nil {
		return err
	}
	return out.End()
}
