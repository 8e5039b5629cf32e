package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
)

type flagGroup struct{ title, names string }

// flagGroups are the headings in a command's help, with their flags in order. A command's other flags come first.
var flagGroups = []flagGroup{
	{"Columns and keys", "primary-key partition-by option type rename names exclude"},
	{"Reading text, in place of what is inferred", "delimiter quote escape header skip-lines null decimal-separator date-order " +
		"first-year units total-rows sample hint"},
	{"Using a server", "server user password-file token-file tls-ca tls-client-cert tls-client-key"},
	{"Tables", "warehouse read-only catalogs storage-option allow-path blob-path"},
	{"Logins and TLS", "users tls-cert tls-key tls-client-ca oidc-issuer oidc-audience oidc-user-claim oidc-groups-claim " +
		"proxy-provides http-host ticket-key-file ticket-lifetime"},
	{"Memory and disk", "memory-limit cache-size temp-dir disk-cache disk-cache-size"},
	{"Blobs", "http-url blob-url-lifetime max-upload-size max-staged-size max-staged-uploads upload-lifetime"},
	{"Limits", "max-running max-running-per-user max-queued queue-time statement-timeout stall-timeout " +
		"max-stalled-per-user max-followers max-connections max-streams"},
	{"Operations", "log-format log-level metrics-user drain-time"},
}

const (
	mostUngroupedFlags = 8
	flagColumn         = 33 // where a flag's description starts
)

// addHelp completes the help and the shell completion of a command and those below it.
func addHelp(cmd *cobra.Command) {
	cmd.Example = cmp.Or(cmd.Example, examples[cmd.CommandPath()])
	addCompletions(cmd)
	if cmd.HasSubCommands() {
		// Without RunE a misspelt command would print the help and succeed.
		cmd.Args, cmd.RunE = refuseUnknownCommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	} else if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := check(cmd, args); err != nil {
				return fmt.Errorf("%w; the usage is %s", err, cmd.UseLine())
			}
			return nil
		}
	}
	for _, sub := range cmd.Commands() {
		addHelp(sub)
	}
}

func refuseUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	remedy := "see " + cmd.CommandPath() + " --help"
	cmd.SuggestionsMinimumDistance = 2
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		remedy = "did you mean " + strings.Join(near, " or ") + "?"
	}
	return fmt.Errorf("unknown command %q for %q; %s", args[0], cmd.CommandPath(), remedy)
}

func printUsage(cmd *cobra.Command) error {
	var text strings.Builder
	usage, width := cmd.UseLine(), helpWidth()
	if cmd.HasAvailableSubCommands() {
		usage = cmd.CommandPath() + " COMMAND"
	}
	fmt.Fprintf(&text, "Usage:\n  %s\n", usage)
	if cmd.HasAvailableSubCommands() {
		text.WriteString("\nCommands, each with its own --help:\n")
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				writeEntry(&text, "  "+sub.Name(), sub.Short, 14, width)
			}
		}
	}
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	writeFlags(&text, cmd, width)
	_, err := io.WriteString(cmd.OutOrStderr(), text.String())
	return err
}

func helpWidth() int {
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		return min(max(width, 60), 120)
	}
	return 100
}

func writeFlags(text *strings.Builder, cmd *cobra.Command, width int) {
	var shown []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden && flag.Name != "help" {
			shown = append(shown, flag.Name)
		}
	})
	groups, others := []flagGroup{}, slices.Clone(shown)
	if len(shown) > mostUngroupedFlags {
		groups = flagGroups
	}
	for _, group := range groups {
		others = slices.DeleteFunc(others, func(name string) bool { return slices.Contains(strings.Fields(group.names), name) })
	}
	var written []string
	for _, group := range append([]flagGroup{{"Flags", strings.Join(others, " ")}}, groups...) {
		names := slices.DeleteFunc(strings.Fields(group.names), func(name string) bool { return !slices.Contains(shown, name) })
		if len(names) > 0 {
			fmt.Fprintf(text, "\n%s:\n", group.title)
		}
		for _, name := range names {
			spelling, meaning := describeFlag(cmd.Flag(name))
			writeEntry(text, spelling, meaning, flagColumn, width)
		}
		written = append(written, names...)
	}
	if note := variablesNote(cmd, written); note != "" {
		text.WriteString("\n")
		writeEntry(text, "", note, 0, width)
	}
}

func describeFlag(flag *pflag.Flag) (spelling, meaning string) {
	placeholder, meaning := pflag.UnquoteUsage(flag)
	spelling = "  --" + flag.Name
	if flag.Shorthand != "" {
		spelling = "  -" + flag.Shorthand + ", --" + flag.Name
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
		meaning += " (default " + flag.DefValue + ")"
	}
	return spelling + " " + placeholder, meaning
}

// variablesNote says which of the flags, in the order of the help, a variable can stand in for.
func variablesNote(cmd *cobra.Command, names []string) string {
	var with, without []string
	for _, name := range names {
		if cmd.Flag(name).Annotations[hasVariable] != nil {
			with = append(with, name)
		} else {
			without = append(without, "--"+name)
		}
	}
	if len(with) == 0 {
		return ""
	}
	pair := variableOf(with[0]) + " for --" + with[0] + "."
	switch {
	case len(with) == 1:
		return "You can set " + pair
	case len(without) == 0:
		return "Each flag has a variable, such as " + pair
	case slices.Equal(with, names[len(without):]):
		return "Each flag from --" + with[0] + " on has a variable, such as " + pair
	}
	return "Each flag but " + strings.Join(without, ", ") + " has a variable, such as " + pair
}

// writeEntry writes a term, and its meaning wrapped between a column and the width.
func writeEntry(text *strings.Builder, term, meaning string, column, width int) {
	line := term
	for _, word := range regexp.MustCompile(`\(default \S+\)|\S+`).FindAllString(meaning, -1) {
		if len(line) > column && len(line)+1+len(word) > width {
			text.WriteString(line + "\n")
			line = ""
		}
		if line != "" {
			line += " "
		}
		line = fmt.Sprintf("%-*s%s", column, line, word)
	}
	text.WriteString(line + "\n")
}
