package main

import (
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/internal/version"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, and what it was built from",
		Example: "  flightd version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			build := version.Current()
			text := "flightd " + build.Version + "\n"
			if build.Commit != "" {
				text += fmt.Sprintf("commit %s of %s\n", build.Commit, build.Time.Format(time.DateOnly))
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s%s %s/%s\n", text, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
