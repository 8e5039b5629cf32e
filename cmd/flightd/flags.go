package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// hasVariable is the annotation by which the help knows the flags of useEnvironment.
const hasVariable = "variable"

// useEnvironment lets a FLIGHTD_* variable stand in for each named flag that the
// command line leaves out. Such a flag does not count as Changed.
func useEnvironment(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		_ = cmd.Flags().SetAnnotation(name, hasVariable, []string{variableOf(name)}) // the flag exists
	}
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, name := range names {
			flag, value := cmd.Flag(name), os.Getenv(variableOf(name))
			if flag.Changed || value == "" {
				continue
			}
			if err := flag.Value.Set(value); err != nil {
				return fmt.Errorf("invalid value %q for %s: %w", value, variableOf(name), err)
			}
		}
		return nil
	}
}

func variableOf(flag string) string {
	return "FLIGHTD_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// byteSize is the value of a flag such as --memory-limit 4GiB.
type byteSize struct {
	bytes int64
	text  string // as given; empty if it was not
}

var sizeShape = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) ?([A-Za-z]*)$`)

var sizeUnits = map[string]float64{
	"": 1, "b": 1,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
}

func (s *byteSize) Set(text string) error {
	const largest = 1 << 60
	if parts := sizeShape.FindStringSubmatch(text); parts != nil {
		number, err := strconv.ParseFloat(parts[1], 64)
		if unit, ok := sizeUnits[strings.ToLower(parts[2])]; ok && err == nil && number*unit <= largest {
			*s = byteSize{int64(number * unit), text}
			return nil
		}
	}
	return errors.New("expected a size such as 512MiB or 4GiB")
}

func (s *byteSize) String() string { return s.text }

func (s *byteSize) Type() string { return "size" }
