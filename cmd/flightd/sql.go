package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/exec"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/shell"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

type sqlFlags struct {
	warehouse      warehouseFlags
	remote         remoteFlags
	command, file  string
	format, output string
	history        string
	timing         bool
}

func newSQLCommand() *cobra.Command {
	var f sqlFlags
	cmd := &cobra.Command{
		Use:   "sql",
		Short: "Run SQL on a server, or on a warehouse without one",
		Long: "On a terminal, open a shell with history and completion; \\? lists its commands.\n" +
			"Otherwise run the statements of -c, -f or standard input, in one session. The first that fails\n" +
			"ends the run, with exit status 1. A query of paimon_follow prints a table's changes until Ctrl-C.",
		Example: `  flightd sql --warehouse ./warehouse
  flightd sql --server grpc://127.0.0.1:32010 -c "SELECT * FROM demo.orders LIMIT 5"
  flightd sql -f report.sql --format csv
  flightd sql -c "SELECT * FROM demo.orders" -o orders.parquet
  flightd sql --format json -c "SELECT * FROM paimon_follow('demo.orders')"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.command, "command", "c", "", "the `SQL` to run: statements separated by semicolons")
	flags.StringVarP(&f.file, "file", "f", "", "run the script in this `file`; - is standard input")
	flags.StringVar(&f.format, "format", "", "table, csv, json (JSON Lines) or parquet; by default what --output ends in, or table")
	flags.StringVarP(&f.output, "output", "o", "", "write the results to this `file`, which appears once all has succeeded")
	flags.BoolVar(&f.timing, "timing", false, "say how long each statement took, as the shell does by default")
	flags.StringVar(&f.history, "history", "", "the `file` of the shell's history (default ~/.flightd_history)")
	useEnvironment(cmd, slices.Concat(f.warehouse.register(cmd), f.remote.register(cmd), []string{"format", "history"})...)
	return cmd
}

func (f *sqlFlags) run(cmd *cobra.Command) error {
	onServer, err := f.remote.isChosen(cmd, &f.warehouse)
	if err != nil {
		return err
	}
	if cmd.Flag("command").Changed && cmd.Flag("file").Changed {
		return errors.New("give -c or -f, not both")
	}
	_, onTerminal := terminalOf(cmd)
	interactive := onTerminal && !cmd.Flag("command").Changed && !cmd.Flag("file").Changed
	sh, err := shell.New(shell.Config{
		Out: cmd.OutOrStdout(), Messages: cmd.ErrOrStderr(), Output: f.output,
		Format: f.format, FormatIsForOutput: cmd.Flag("format").Changed,
		Timing: f.timing || interactive && !cmd.Flag("timing").Changed,
	})
	if err != nil {
		return err
	}
	defer sh.Close()
	script, name := cmd.InOrStdin(), "stdin"
	if cmd.Flag("file").Changed && f.file != "-" {
		file, err := os.Open(f.file)
		if err != nil {
			return err
		}
		defer file.Close()
		script, name = file, f.file
	}
	return f.inSession(cmd, onServer, func(run shell.Runner, place string) error {
		switch {
		case interactive:
			fmt.Fprintf(cmd.ErrOrStderr(), "flightd on %s\nType \\? for help, \\q to leave.\n", shell.Escape(place))
			return sh.Converse(cmd.Context(), run, f.historyPath())
		case cmd.Flag("command").Changed:
			return sh.RunText(cmd.Context(), run, f.command)
		}
		return sh.RunScript(cmd.Context(), run, name, script)
	})
}

// inSession lends a session on the server or the warehouse, and says where it is.
func (f *sqlFlags) inSession(cmd *cobra.Command, onServer bool, use func(run shell.Runner, place string) error) error {
	if onServer {
		server, err := f.remote.connect(cmd)
		if err != nil {
			return err
		}
		defer server.close()
		return use(server.run, f.remote.url)
	}
	f.warehouse.dir = cmp.Or(f.warehouse.dir, defaultWarehouse)
	w, err := f.warehouse.open(activity.Config{})
	if err != nil {
		return err
	}
	e := w.engine
	defer e.Close()
	defer e.Settle(cmd.Context()) // no server stays behind to do it
	return use(local{e.NewSession(auth.Everyone)}.run, f.warehouse.dir)
}

func (f *sqlFlags) historyPath() string {
	if home, err := os.UserHomeDir(); err == nil && f.history == "" {
		return filepath.Join(home, ".flightd_history")
	}
	return f.history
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

func (l local) run(ctx context.Context, text string, out shell.Result) (err error) {
	defer fault.Recover(&err)
	statement, err := l.session.Prepare(ctx, text)
	if err != nil {
		return err
	}
	if statement.IsUpdate() {
		rows, err := statement.Execute(ctx, nil)
		out.Updated(rows)
		return err
	}
	query, err := statement.Query(ctx, nil)
	if err != nil {
		return err
	}
	defer query.Close()
	var columns []types.Field
	for _, c := range query.Columns() {
		columns = append(columns, types.Field{Name: c.Name, Type: c.Type})
	}
	if err := out.Begin(columns, query.Follows()); err != nil {
		return err
	}
	if out.WantsPreviews() {
		ctx = exec.WithBlobPreviews(ctx)
	}
	var mu sync.Mutex
	write := func(b *vector.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		return out.Write(b)
	}
	return query.Run(ctx, func() vector.Sink { return write })
}
