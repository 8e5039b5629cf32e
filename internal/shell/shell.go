package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/term"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Runner runs one statement of a session. It stops the statement when ctx ends.
type Runner func(ctx context.Context, text string, out Result) error

// Result takes what a statement gives: Updated, or Begin and then Write for each batch.
// It is not safe for concurrent use.
type Result interface {
	// WantsPreviews reports whether a BLOB may come as a preview; see blob.ParsePreview.
	WantsPreviews() bool
	Updated(rows int64)
	// Begin is told whether the result follows a table, so that no row may wait for later ones.
	Begin(columns []types.Field, live bool) error
	Write(*vector.Batch) error
}

// Config is how a shell starts.
type Config struct {
	Out, Messages     io.Writer
	Format            string // empty for a table
	FormatIsForOutput bool   // whatever the name of Output implies
	Output            string // a file that takes the results in place of Out
	Timing            bool
}

const defaultMaxRows = 40

// Shell runs statements and commands. It is used for one script or one conversation.
type Shell struct {
	run           Runner
	out, messages io.Writer

	format   string
	expanded string
	maxRows  int
	timing   bool

	file       *outputFile // nil while results go to out
	whole      *outputFile // that of Config, which is published only if the whole run succeeds
	outResults int
	outParquet bool // out holds a Parquet file

	conversing bool
	includes   int  // how deeply scripts are nested
	following  bool // the last statement followed a table until it was interrupted
	names      names
}

// New checks a configuration. The caller must Close the shell.
func New(c Config) (*Shell, error) {
	s := &Shell{out: c.Out, messages: c.Messages, timing: c.Timing, expanded: "off", maxRows: defaultMaxRows}
	var err error
	if s.format, err = formatNamed(cmp.Or(c.Format, "table")); err != nil {
		return nil, err
	}
	if c.Output == "" {
		return s, nil
	}
	if s.file, err = createOutput(c.Output); err != nil {
		return nil, err
	}
	if s.whole = s.file; c.FormatIsForOutput {
		s.file.format = ""
	}
	return s, nil
}

// Close drops any output that is not complete.
func (s *Shell) Close() {
	s.redirect(nil)
	if s.whole != nil {
		s.whole.close()
	}
}

func (s *Shell) redirect(file *outputFile) {
	if s.file != nil && s.file != s.whole {
		s.file.close()
	}
	s.file = file
}

// terminalWidth returns 0 for a stream that is no terminal.
func terminalWidth(stream any) int {
	const usualWidth = 80
	if file, ok := stream.(interface{ Fd() uintptr }); ok && term.IsTerminal(int(file.Fd())) {
		width, _, _ := term.GetSize(int(file.Fd()))
		return cmp.Or(max(width, 0), usualWidth)
	}
	return 0
}

// execute runs a piece. Its error is a Report, or errQuit.
func (s *Shell) execute(ctx context.Context, source string, p piece) error {
	var err error
	switch {
	case ctx.Err() != nil:
		err = errCancelled
	case p.isCommand:
		err = s.command(ctx, p.text)
	default:
		err = s.statement(ctx, p)
	}
	if err == nil || errors.Is(err, errQuit) || errors.As(err, new(Report)) {
		return err
	}
	return report(source, p, err, terminalWidth(s.messages))
}

var (
	errQuit      = errors.New("quit")
	errCancelled = errors.New("cancelled")
)

func (s *Shell) statement(ctx context.Context, p piece) error {
	out := s.newPrinter(ctx, s.file)
	verb := p.verb()
	if slices.Contains([]string{"EXPLAIN", "SHOW", "DESCRIBE", "DESC"}, verb) {
		out.style.maxRows = 0
	}
	if p.expanded {
		out.style.expanded = "on"
	}
	s.names.forget(verb)
	began := time.Now()
	err := s.run(ctx, p.text, out)
	if ctx.Err() != nil && s.conversing {
		fmt.Fprintln(s.messages) // after the ^C that the terminal showed
	}
	s.following = err != nil && ctx.Err() != nil && out.live
	switch {
	case s.following: // the only way that it ends
		err = nil
	case err != nil && ctx.Err() != nil && out.format == nil && slices.Contains(writingVerbs, verb):
		err = fmt.Errorf("%w; if it had begun to commit, the change may stand", errCancelled)
	case err != nil && ctx.Err() != nil:
		err = errCancelled
	}
	if err = s.finish(out, err); err == nil && s.timing {
		fmt.Fprintln(s.messages, "Time:", spellDuration(time.Since(began)))
	}
	return err
}

var writingVerbs = []string{"INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "CREATE", "ALTER", "DROP", "CALL"}

// newPrinter returns a printer to a file or, if that is nil, to the shell's own output.
func (s *Shell) newPrinter(ctx context.Context, file *outputFile) *printer {
	out, name, results := s.out, s.format, s.outResults
	if file != nil {
		out, name, results = file, cmp.Or(file.format, name), file.results
	}
	width := terminalWidth(out)
	p := &printer{ctx: ctx, out: bufio.NewWriter(out), name: name, terminal: width > 0, style: style{width: width, expanded: s.expanded}}
	if p.terminal {
		p.style.maxRows = s.maxRows
	}
	p.admit = func() error {
		switch {
		case name == "parquet" && p.terminal:
			return fault.Invalidf(`Parquet is not for a terminal; name a file with --output or \o`)
		case results > 0 && (name == "parquet" || file == nil && s.outParquet):
			return fault.Invalidf(`a Parquet file holds one result and nothing else; name another file with \o`)
		}
		return nil
	}
	return p
}

// finish completes a statement's output or, if it failed, takes back what it can.
func (s *Shell) finish(p *printer, err error) error {
	if p.format == nil {
		if err == nil && s.format == "table" { // else a program is reading
			_, err = fmt.Fprintln(s.out, p.outcome())
		}
		return err
	}
	if err == nil {
		err = p.end()
	}
	file := s.file
	switch {
	case file == nil:
		s.outResults, s.outParquet = s.outResults+1, p.name == "parquet"
		return err
	case err != nil:
		file.undo()
		return err
	}
	if file.keep(); p.name == "parquet" {
		file.format = p.name // whatever \format says later
	}
	if file != s.whole {
		err = file.publish()
	}
	if err == nil {
		s.confirm("Wrote %s to %s.", count(p.rows, "row"), file.path)
	}
	if file.once {
		s.redirect(nil)
	}
	return err
}

func spellDuration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Minute:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// RunText runs the statements and commands in a text, up to the first that fails.
func (s *Shell) RunText(ctx context.Context, run Runner, text string) error {
	s.run = run
	pieces, _ := split(text)
	for i, p := range pieces {
		err := s.execute(ctx, "", p)
		if errors.Is(err, errQuit) {
			break
		} else if err != nil && len(pieces) > 1 {
			return Report{fmt.Sprintf("statement %d: %v", i+1, err)}
		} else if err != nil {
			return err
		}
	}
	return s.publishWhole()
}

// RunScript runs each statement and command as it arrives, up to the first that fails.
func (s *Shell) RunScript(ctx context.Context, run Runner, name string, script io.Reader) error {
	s.run = run
	if err := s.script(ctx, name, script); err != nil && !errors.Is(err, errQuit) {
		return err
	}
	return s.publishWhole()
}

func (s *Shell) publishWhole() error {
	if s.whole == nil {
		return nil
	}
	if s.whole.results == 0 {
		return fault.Invalidf("no statement returned rows, so %s was not written", s.whole.path)
	}
	return s.whole.publish()
}

func (s *Shell) script(ctx context.Context, name string, script io.Reader) error {
	var cut splitter
	lines := newLineReader(script)
	for {
		line, err := lines.read(ctx)
		if ctx.Err() != nil && s.following && err != nil && !cut.isOpen() {
			return nil
		} else if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		pieces := cut.feed(line)
		if err != nil {
			pieces = append(pieces, cut.flush()...)
		}
		for _, p := range pieces {
			if err := s.execute(ctx, name, p); err != nil {
				return err
			}
		}
		if err != nil {
			return nil
		}
	}
}

func (s *Shell) include(ctx context.Context, path string) error {
	const deepest = 16
	if s.includes == deepest {
		return fault.New(fault.Limit, "scripts include each other more than %d deep", deepest)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	s.includes++
	defer func() { s.includes-- }()
	return s.script(ctx, path, file)
}
