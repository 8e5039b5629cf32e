package shell

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/sql"
)

// A command is for the shell itself. Its names are psql's and DuckDB's.
type command struct {
	names    string
	argument string // in brackets if it is optional
	help     string
	run      func(s *Shell, ctx context.Context, argument string) error
}

func commands() []command {
	return []command{
		{`\? .help \h \help`, "", "Show this help", (*Shell).help},
		{`\q .quit .exit \quit`, "", "Leave, as does Ctrl-D", func(*Shell, context.Context, string) error { return errQuit }},
		{`\l .databases \dn \list`, "", "List databases", showing("SHOW DATABASES")},
		{`\c .use \connect`, "DATABASE", "Use a database", showing("USE")},
		{`\dt .tables`, "[PATTERN]", "List tables and views: shop.*, ord*", (*Shell).listTables},
		{`\d .describe`, "[TABLE]", "List a table's columns", (*Shell).describe},
		{`\d+ .schema`, "TABLE", "Show a table's definition", showing("SHOW CREATE TABLE")},
		{`\df .functions`, "[PATTERN]", "List functions", (*Shell).listFunctions},
		{`\format .mode`, "[FORMAT]", "Print as table, csv, json or parquet", (*Shell).setFormat},
		{`\x .expanded`, "[on|off|auto]", `Print a line for each value`, (*Shell).setExpanded},
		{`\maxrows .maxrows`, "ROWS", "Show so many rows on a terminal; 0 for all", (*Shell).setMaxRows},
		{`\timing .timer`, "[on|off]", "Say how long each statement took", (*Shell).setTiming},
		{`\o .output \out`, "[FILE]", "Write results to a file, or stop doing so", (*Shell).setOutput},
		{`\once .once`, "FILE", "Write the next result to a file", (*Shell).setOutputOnce},
		{`\i .read \include`, "FILE", "Run a script", func(s *Shell, ctx context.Context, path string) error {
			return s.include(ctx, filePath(path))
		}},
	}
}

func commandNames() (names []string) {
	for _, c := range commands() {
		names = append(names, strings.Fields(c.names)...)
	}
	return names
}

// findCommand returns the command that a line names, and the rest of the line.
func findCommand(line string) (c command, name, argument string, ok bool) {
	name = line
	if at := strings.IndexFunc(line, unicode.IsSpace); at >= 0 {
		name, argument = line[:at], line[at:]
	}
	for _, c := range commands() {
		if slices.Contains(strings.Fields(c.names), name) {
			return c, name, strings.TrimSpace(argument), true
		}
	}
	return c, name, "", false
}

func (s *Shell) command(ctx context.Context, line string) error {
	c, name, argument, ok := findCommand(strings.TrimRight(line, "; "))
	switch {
	case !ok:
		return fault.Invalidf(`unknown command %s; \? lists the commands`, name)
	case argument == "" && c.argument != "" && c.argument[0] != '[', argument != "" && c.argument == "":
		return fault.Invalidf("usage: %s", strings.TrimSpace(name+" "+c.argument))
	}
	return c.run(s, ctx, argument)
}

func (s *Shell) help(context.Context, string) error {
	const usageWidth, wide = 30, 76
	width := terminalWidth(s.out)
	for _, c := range commands() {
		usage := strings.Join(strings.Fields(c.names)[:2], "  ") + " " + c.argument
		if width > 0 && width < wide {
			fmt.Fprintf(s.out, "%s\n    %s\n", usage, c.help)
		} else {
			fmt.Fprintf(s.out, "%-*s%s\n", usageWidth, usage, c.help)
		}
	}
	_, err := fmt.Fprint(s.out, "\nEnd a statement with ; or, to expand it, \\gx.\n"+
		"Tab completes. Ctrl-R searches. Ctrl-C cancels.\n")
	return err
}

// show runs a statement that a command stands for.
func (s *Shell) show(ctx context.Context, text string) error {
	defer func(maxRows int, timing bool) { s.maxRows, s.timing = maxRows, timing }(s.maxRows, s.timing)
	s.maxRows, s.timing = 0, false
	err := s.statement(ctx, piece{text: text})
	if err != nil && positioned.MatchString(err.Error()) { // in a text that the user has not seen
		return fmt.Errorf("%s", positioned.ReplaceAllString(err.Error(), ""))
	}
	return err
}

func showing(statement string) func(*Shell, context.Context, string) error {
	return func(s *Shell, ctx context.Context, name string) error { return s.show(ctx, statement+" "+name) }
}

func (s *Shell) describe(ctx context.Context, table string) error {
	if table == "" {
		return s.listTables(ctx, "")
	}
	return s.show(ctx, "DESCRIBE "+table)
}

// like turns psql's wildcards into SQL's.
func like(pattern string) string {
	return sql.QuoteText(strings.NewReplacer("*", "%", "?", "_", `"`, "", "`", "").Replace(pattern))
}

// listTables looks in every database, so that the tables are found before any USE.
func (s *Shell) listTables(ctx context.Context, pattern string) error {
	condition := "table_schema NOT IN ('information_schema', 'sys')"
	if database, table, ok := strings.Cut(pattern, "."); ok {
		condition = "table_schema ILIKE " + like(database) + " AND table_name ILIKE " + like(table)
	} else if pattern != "" {
		condition += " AND (table_name ILIKE " + like(pattern) + " OR table_schema ILIKE " + like(pattern) + ")"
	}
	return s.show(ctx, `SELECT table_schema AS "database", table_name AS "name", replace(lower(table_type), 'base ', '') AS "type" `+
		"FROM information_schema.tables WHERE "+condition+" ORDER BY 1, 2")
}

func (s *Shell) listFunctions(ctx context.Context, pattern string) error {
	if pattern == "" {
		pattern = "*"
	}
	return s.show(ctx, "SHOW FUNCTIONS ILIKE "+like(pattern))
}

// confirm tells a person, and not a script, of a setting.
func (s *Shell) confirm(format string, args ...any) {
	if s.conversing && s.includes == 0 {
		fmt.Fprintln(s.messages, Escape(fmt.Sprintf(format, args...)))
	}
}

func (s *Shell) setFormat(ctx context.Context, name string) error {
	switch name {
	case "":
	case "line":
		s.format = "table"
		return s.setExpanded(ctx, "on")
	default:
		format, err := formatNamed(name)
		if err != nil {
			return err
		}
		s.format = format
	}
	s.confirm("The format is %s.", s.format)
	return nil
}

// choose returns the wanted one of the choices or, if none is wanted, turns a setting on or off.
func choose(wanted string, isOn bool, choices ...string) (string, error) {
	switch wanted = strings.ToLower(wanted); {
	case wanted == "" && isOn:
		return "off", nil
	case wanted == "":
		return "on", nil
	case !slices.Contains(choices, wanted):
		return "", fault.Invalidf("found %q, expected %s", wanted, strings.Join(choices, " or "))
	}
	return wanted, nil
}

func (s *Shell) setExpanded(_ context.Context, wanted string) error {
	choice, err := choose(wanted, s.expanded != "off", "on", "off", "auto")
	if err == nil {
		s.expanded = choice
		s.confirm("Expanded display is %s.", choice)
	}
	return err
}

func (s *Shell) setTiming(_ context.Context, wanted string) error {
	choice, err := choose(wanted, s.timing, "on", "off")
	if err == nil {
		s.timing = choice == "on"
		s.confirm("Timing is %s.", choice)
	}
	return err
}

func (s *Shell) setMaxRows(_ context.Context, rows string) error {
	const most = 100_000 // half of them are held
	n, err := strconv.Atoi(rows)
	if err != nil || n < -1 || n > most {
		return fault.Invalidf("found %q, expected a number of rows up to %d, or 0 for all", rows, most)
	}
	s.maxRows = max(n, 0) // DuckDB's -1 is all too
	return nil
}

func (s *Shell) setOutput(_ context.Context, path string) error {
	if path == "" || path == "stdout" {
		s.redirect(nil)
		return nil
	}
	if strings.HasPrefix(path, "|") {
		return fault.Unsupportedf("output to a command")
	}
	file, err := createOutput(filePath(path))
	if err == nil {
		s.redirect(file)
		s.confirm("Writing to %s.", file.path)
	}
	return err
}

func (s *Shell) setOutputOnce(ctx context.Context, path string) error {
	err := s.setOutput(ctx, path)
	if err == nil && s.file != nil {
		s.file.once = true
	}
	return err
}

// filePath takes off any quotes, and knows ~ as a shell would.
func filePath(argument string) string {
	if n := len(argument); n >= 2 && argument[0] == argument[n-1] && strings.ContainsRune(`'"`, rune(argument[0])) {
		argument = argument[1 : n-1]
	}
	if rest, ok := strings.CutPrefix(argument, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return argument
}
