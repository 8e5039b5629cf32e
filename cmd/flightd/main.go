// Command flightd serves Apache Paimon tables over Arrow Flight SQL, and runs
// SQL against such a server or straight on a warehouse.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/internal/shell"
	"github.com/flightd/flightd/internal/version"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		// A message may quote stored data.
		for line := range strings.Lines("flightd: " + err.Error()) {
			fmt.Fprintln(os.Stderr, shell.Escape(strings.TrimSuffix(line, "\n")))
		}
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "flightd",
		Short:         "An Arrow Flight SQL server for Apache Paimon tables",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(newServeCommand(), newSQLCommand(), newImportCommand(), newFSCommand(), newUserCommand())
	root.AddCommand(newVersionCommand(), newCompletionCommand())
	root.SetUsageFunc(printUsage)
	addHelp(root)
	return root
}
