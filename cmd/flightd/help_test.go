package main

import (
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func allCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, allCommands(sub)...)
	}
	return all
}

func TestHelpShowsExamplesAndEachFlagOnce(t *testing.T) {
	for _, cmd := range allCommands(newRootCommand()) {
		path := cmd.CommandPath()
		help, err := run(t, "", append(strings.Fields(path)[1:], "--help")...)
		if err != nil || !strings.Contains(cmd.Example, path) || !strings.Contains(help, cmd.Example) {
			t.Errorf("%s shows no example of itself: %v", path, err)
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			entries := regexp.MustCompile(`(?m)^  (-., )?--`+flag.Name+` `).FindAllString(help, -1)
			if !flag.Hidden && len(entries) != 1 {
				t.Errorf("%s lists --%s %d times", path, flag.Name, len(entries))
			}
		})
	}
}

func TestExamplesHaveValidFlagsAndArguments(t *testing.T) {
	call := regexp.MustCompile(`(?m)(?:^ +|[(|] ?)flightd ((?:'[^']*'|"[^"]*"|\\\n|[^\n#<>|)&])*)`)
	word := regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s\\])+`)
	for _, owner := range allCommands(newRootCommand()) {
		for _, example := range call.FindAllStringSubmatch(owner.Example, -1) {
			cmd, args, err := newRootCommand().Find(word.FindAllString(example[1], -1))
			if err == nil {
				err = cmd.ParseFlags(args)
			}
			if err == nil {
				err = cmd.ValidateArgs(cmd.Flags().Args())
			}
			if err != nil {
				t.Errorf("flightd %s: %v", example[1], err)
			}
		}
	}
}

func TestCompletion(t *testing.T) {
	file := filepath.Join(t.TempDir(), "users.json")
	expectOutput(t, "", "", "user", "add", "ada", "--no-password", "--users", file)
	// The last line is cobra's directive: 0 for files, 4 for no files and 16 for directories.
	for line, want := range map[string]string{
		"serve --log-format ":               "text\njson\n:4\n",
		"serve --warehouse ":                ":16\n",
		"serve --tls-cert ":                 ":0\n",
		"serve --max-running ":              ":4\n",
		"serve ":                            ":4\n",
		"fs cp ":                            ":0\n",
		"completion z":                      "zsh\n:4\n",
		"user remove --users " + file + " ": "ada\n:4\n",
	} {
		expectOutput(t, want, "", append([]string{cobra.ShellCompRequestCmd}, strings.Split(line, " ")...)...)
	}
}

func TestCompletedValuesAreThoseOfTheHelp(t *testing.T) {
	for key, choices := range flagChoices {
		command, name, _ := strings.Cut(key, " --")
		cmd, _, _ := newRootCommand().Find([]string{command})
		usage := cmd.Flag(name).Usage
		if slices.ContainsFunc(choices, func(choice string) bool { return !strings.Contains(usage, choice) }) {
			t.Errorf("%s offers %q, but its help is %q", key, choices, usage)
		}
	}
}

func TestVersion(t *testing.T) {
	out, err := run(t, "", "version")
	if err != nil || !strings.HasPrefix(out, "flightd ") || !strings.HasSuffix(out, runtime.GOOS+"/"+runtime.GOARCH+"\n") {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestMisspeltCommandFailsWithASuggestion(t *testing.T) {
	for line, want := range map[string]string{"sever": "did you mean serve?", "user tokn": "did you mean token?", "fs remove": "see flightd fs --help"} {
		if _, err := run(t, "", strings.Fields(line)...); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}
