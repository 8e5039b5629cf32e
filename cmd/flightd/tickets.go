package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/flightd/flightd/flightsql"
	"github.com/flightd/flightd/internal/seal"
)

type ticketFlags struct {
	keyFile  string
	lifetime time.Duration
}

// register returns the flags' names.
func (f *ticketFlags) register(cmd *cobra.Command) []string {
	cmd.Flags().StringVar(&f.keyFile, "ticket-key-file", "",
		"a `file` of 32 or more random bytes; servers that share it serve each other's tickets (default: a random key)")
	cmd.Flags().DurationVar(&f.lifetime, "ticket-lifetime", flightsql.DefaultTicketLifetime, "the longest `time` that a ticket lasts")
	return []string{"ticket-key-file", "ticket-lifetime"}
}

// open checks the flags and returns the key, whose file must lie outside the served directories.
func (f *ticketFlags) open(served []string) (*seal.Key, error) {
	if f.lifetime <= 0 {
		return nil, fmt.Errorf("--ticket-lifetime must be above zero, such as 30m, not %s", f.lifetime)
	}
	if f.keyFile == "" {
		return seal.RandomKey(), nil
	}
	if err := keepOutside("ticket-key-file", f.keyFile, served); err != nil {
		return nil, err
	}
	secret, err := os.ReadFile(f.keyFile)
	if err != nil {
		return nil, fmt.Errorf("--ticket-key-file: %w", err)
	}
	key, err := seal.NewKey(secret)
	if err != nil {
		return nil, fmt.Errorf("--ticket-key-file %s: %w", f.keyFile, err)
	}
	return key, nil
}
