package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/importer"
	"github.com/flightd/flightd/internal/shell"
	"github.com/flightd/flightd/internal/storage/location"
)

type importFlags struct {
	warehouse                      warehouseFlags
	remote                         remoteFlags
	request                        importer.Request
	hasSpoken                      bool // of a table that is about to be written
	appends, replaces              bool
	types, renames, options, hints []string
}

func newImportCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import SOURCE... DATABASE.TABLE",
		Short: "Load CSV, JSON Lines, Parquet or a folder of files into a table",
		Long: "Load files into a table as one commit, and make its database if that is missing. A source is a\n" +
			"file, a folder, a pattern in quotes, or - for standard input. CSV, TSV, JSON Lines and Parquet\n" +
			"give their rows. Other files give a row each: path, size, media_type and content.",
		Example: `  flightd import orders.csv shop.orders --primary-key id
  flightd import 'logs/**/*.jsonl.gz' web.logs --append --server grpc://127.0.0.1:32010
  flightd import ./photos media.photos
  flightd import prices.csv shop.prices --type 'price=DECIMAL(10,2)' --date-order dmy --dry-run`,
		Args: cobra.MinimumNArgs(2),
		RunE: f.run,
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveDefault
		},
	}
	flags, r := cmd.Flags(), &f.request
	flags.BoolVar(&f.appends, "append", false, "add the rows to the table if it exists")
	flags.BoolVar(&f.replaces, "replace", false, "put a new table in the place of one that exists, and of its history")
	flags.BoolVar(&r.DryRun, "dry-run", false, "print the schema and check every row, but write nothing")
	flags.StringVar(&r.Format, "format", "", "csv, json, parquet, or blob for the files themselves (default: by their names or first bytes)")
	flags.StringSliceVar(&r.PrimaryKey, "primary-key", nil, "the `columns` of the key; the last row of each key is kept")
	flags.StringSliceVar(&r.PartitionBy, "partition-by", nil, "the `columns` to partition the table by")
	flags.StringArrayVar(&f.options, "option", nil, "a `key=value` of the new table, such as bucket=4; may be repeated")
	flags.StringArrayVar(&f.types, "type", nil, "a `column=TYPE` in place of the inferred one; may be repeated")
	flags.StringArrayVar(&f.renames, "rename", nil, "a column's `old=new` name; may be repeated")
	flags.StringSliceVar(&r.Names, "names", nil, "`names` for all columns, in order")
	flags.StringSliceVar(&r.Excluded, "exclude", nil, "`columns` to leave out")
	flags.String("delimiter", "", "the `character` between fields, or \\t")
	flags.String("quote", "", "the `character` around a field (default \")")
	flags.String("escape", "", "the `character` before a quote within quotes (default: the quote, doubled)")
	flags.Bool("header", false, "the first row has the names; --header=false says that it is data")
	flags.String("skip-lines", "", "the `number` of title lines")
	flags.String("null", "", "the `text` that stands for NULL, as an empty field does")
	flags.String("decimal-separator", "", "the `character` before decimals: . or ,")
	flags.String("date-order", "", "the `order` in a date such as 01/02/2024: dmy or mdy")
	flags.String("first-year", "", "the first `year` of the hundred that two digits name, such as 1950")
	flags.String("units", "", "`drop` reads a number such as 5 kg without its unit")
	flags.String("total-rows", "", "`skip` or keep the rows that are labelled as totals")
	flags.String("sample", "", "`all` infers from every row at once, not first from the start")
	flags.StringArrayVar(&f.hints, "hint", nil, "any `key=value` that SQL takes as a hint on a file's path; may be repeated")
	useEnvironment(cmd, slices.Concat(f.warehouse.register(cmd), f.remote.register(cmd))...)
	return cmd
}

func (f *importFlags) run(cmd *cobra.Command, args []string) error {
	onServer, err := f.remote.isChosen(cmd, &f.warehouse)
	if err != nil {
		return err
	}
	if err := f.complete(cmd, args); err != nil {
		return err
	}
	run := f.runLocally
	if onServer {
		run = f.runOnServer
	}
	switch err := run(cmd); {
	case err != nil && cmd.Context().Err() != nil && !errors.Is(err, errOutcomeUnknown):
		return errors.New("interrupted; nothing was imported")
	case err != nil && f.hasSpoken && !errors.Is(err, errOutcomeUnknown):
		return fmt.Errorf("%w\nNothing was imported", err)
	case err != nil || f.request.DryRun:
		return err
	}
	f.request.Say("Query it with:")
	f.request.Say("  " + f.queryCommand(cmd))
	return nil
}

// complete fills in the request.
func (f *importFlags) complete(cmd *cobra.Command, args []string) (err error) {
	r := &f.request
	if r.Table, err = importer.ParseTable(args[len(args)-1]); err != nil {
		return err
	}
	r.Sources, r.Stdin, r.TempDir = args[:len(args)-1], cmd.InOrStdin(), f.warehouse.spill.Path
	switch {
	case f.appends && f.replaces:
		return errors.New("give --append or --replace, not both")
	case f.appends:
		r.IfExists = engine.Append
	case f.replaces:
		r.IfExists = engine.Replace
	}
	var malformed error
	split := func(flag string, pairs []string, at func(s, separator string) int) (all []importer.Assignment) {
		for _, pair := range pairs {
			if i := at(pair, "="); i > 0 {
				all = append(all, importer.Assignment{Column: pair[:i], Value: pair[i+1:]})
			} else {
				form, _ := pflag.UnquoteUsage(cmd.Flag(flag))
				malformed = fmt.Errorf("--%s takes %s, not %q", flag, form, pair)
			}
		}
		return all
	}
	r.Types, r.Renames = split("type", f.types, strings.LastIndex), split("rename", f.renames, strings.LastIndex)
	r.Options, r.Hints = map[string]string{}, map[string]string{}
	for _, a := range split("option", f.options, strings.Index) {
		r.Options[a.Column] = a.Value
	}
	for _, a := range split("hint", f.hints, strings.Index) {
		r.Hints[a.Column] = a.Value
	}
	for hint, name := range importer.HintFlags {
		if flag := cmd.Flag(name); flag.Changed {
			r.Hints[hint] = flag.Value.String()
		}
	}
	r.Say = func(line string) {
		f.hasSpoken = true
		fmt.Fprintln(cmd.OutOrStdout(), shell.Escape(line))
	}
	r.Progress = &importer.Progress{}
	if out, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb" {
		r.Progress.Terminal, r.Progress.Width = out, func() int {
			width, _, _ := term.GetSize(int(out.Fd()))
			return cmp.Or(max(width, 0), 80)
		}
	}
	return malformed
}

func (f *importFlags) runLocally(cmd *cobra.Command) error {
	f.warehouse.dir = cmp.Or(f.warehouse.dir, defaultWarehouse)
	if dir, isLocal := location.Dir(f.warehouse.dir); isLocal {
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			defer os.Remove(dir) // it goes only if nothing was imported
		}
	}
	w, err := f.warehouse.open(activity.Config{})
	if err != nil {
		return err
	}
	defer w.engine.Close()
	defer w.engine.Settle(cmd.Context()) // no server stays behind to do it
	return importer.Run(cmd.Context(), f.request, importer.Local{Session: w.engine.NewSession(auth.Everyone)})
}

func (f *importFlags) runOnServer(cmd *cobra.Command) error {
	server, err := f.remote.connect(cmd)
	if err != nil {
		return err
	}
	defer server.close()
	return importer.Run(cmd.Context(), f.request, remoteImport{server.client})
}

// queryCommand repeats the flags that lead to the table.
func (f *importFlags) queryCommand(cmd *cobra.Command) string {
	words := []string{"flightd", "sql"}
	add := func(flag, value string) { words = append(words, "--"+flag, importer.ShellWord(value)) }
	for _, name := range strings.Fields("warehouse catalogs server user password-file token-file tls-ca tls-client-cert tls-client-key") {
		if flag := cmd.Flag(name); flag.Changed {
			add(name, flag.Value.String())
		}
	}
	for _, option := range f.warehouse.storageOptions {
		add("storage-option", option)
	}
	return strings.Join(append(words, "-c", importer.ShellWord("SELECT * FROM "+f.request.Table.String()+" LIMIT 10")), " ")
}
