package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/flightd/flightd/internal/shell"

	"github.com/flightd/flightd/internal/auth/users"
)

func newCompletionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a script by which a shell completes commands, flags and their values",
		Long: "Print a script by which a shell completes commands, flags and their values.\n" +
			"bash needs its bash-completion package, and zsh must have run compinit.",
		Example: `  source <(flightd completion bash)   # in ~/.bashrc
  source <(flightd completion zsh)    # in ~/.zshrc
  flightd completion fish > ~/.config/fish/completions/flightd.fish`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch out := cmd.OutOrStdout(); args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(out, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(out)
			case "fish":
				return cmd.Root().GenFishCompletion(out, true)
			default:
				return cmd.Root().GenPowerShellCompletionWithDesc(out)
			}
		},
	}
}

// flagChoices are the values of the flags that take one of a few, by command and flag.
var flagChoices = map[string][]string{
	"serve --log-format":     {"text", "json"},
	"serve --log-level":      {"debug", "info", "warn", "error"},
	"serve --proxy-provides": {"tls", "login", "tls,login"},
	"sql --format":           shell.Formats,
	"import --format":        {"csv", "json", "parquet", "blob"},
	"import --date-order":    {"dmy", "mdy"},
	"import --total-rows":    {"skip", "keep"},
}

// addCompletions offers files only where a command's usage or a flag's says that it takes one.
func addCompletions(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		// It fails only for a flag that has its completion already.
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return completeValue(cmd, flag)
		})
	})
	switch _, arguments, _ := strings.Cut(cmd.Use, " "); {
	case arguments == "":
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	case strings.HasPrefix(cmd.CommandPath(), "flightd user "):
		cmd.ValidArgsFunction = completeUser
	}
}

func completeValue(cmd *cobra.Command, flag *pflag.Flag) ([]string, cobra.ShellCompDirective) {
	switch placeholder, _ := pflag.UnquoteUsage(flag); placeholder {
	case "file":
		return nil, cobra.ShellCompDirectiveDefault
	case "directory", "location":
		return nil, cobra.ShellCompDirectiveFilterDirs
	case "bool", "":
		return []string{"true", "false"}, cobra.ShellCompDirectiveNoFileComp
	}
	return flagChoices[cmd.Name()+" --"+flag.Name], cobra.ShellCompDirectiveNoFileComp
}

// completeUser offers the names in the users file, for a first argument.
func completeUser(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 && cmd.Name() != "add" {
		if file, err := users.Read(cmp.Or(cmd.Flag("users").Value.String(), os.Getenv(variableOf("users")))); err == nil {
			return file.Names(), cobra.ShellCompDirectiveNoFileComp
		}
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}
