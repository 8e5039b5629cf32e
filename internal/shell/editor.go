package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/reeflective/readline"
	"github.com/reeflective/readline/inputrc"
	"golang.org/x/term"
)

const beginPasteMode, endPasteMode = "\x1b[?2004h", "\x1b[?2004l"

// editor reads a whole statement, of any number of lines, from the terminal.
type editor struct {
	*readline.Shell
	complete func(before, after string) completion
	history  *history
	search   *search // nil unless one is under way
	setAside string  // the statement's lines that can no longer be edited
	usual    *term.State
}

func newEditor(h *history, complete func(before, after string) completion) *editor {
	e := &editor{Shell: readline.NewShell(inputrc.WithApp("flightd")), complete: complete, history: h}
	for name, value := range map[string]bool{
		"cursor-position-probe":  false, // a terminal that does not answer would hang the shell
		"enable-bracketed-paste": true,
		"convert-meta":           false, "input-meta": true, "output-meta": true, // UTF-8
		"multiline-column": false,
	} {
		_ = e.Config.Set(name, value) // it only stores the value
	}
	for keys, action := range map[string]string{
		`\e[A`: "up-line-or-history", `\eOA`: "up-line-or-history", `\e[B`: "down-line-or-history", `\eOB`: "down-line-or-history",
		`\C-z`: "suspend",
	} {
		_ = e.Config.Bind("emacs", inputrc.Unescape(keys), action, false)
	}
	e.History.Add("history", h)
	e.AcceptMultiline = e.accepts
	e.PasteTransformer = func(text string) string { return escapeBut(text, "\n\t") }
	e.setCommands()
	return e
}

// setCommands makes every key end a search, but those that serve it.
func (e *editor) setCommands() {
	commands := maps.Clone(e.Keymap.Commands())
	deleteBack := commands["backward-delete-char"]
	commands["complete"], commands["suspend"] = e.completeWord, e.suspend
	for name, command := range commands {
		commands[name] = func() { e.endSearch(); command() }
	}
	commands["self-insert"], commands["reverse-search-history"], commands["abort"] = e.insertKey, e.searchBack, e.abort
	commands["backward-delete-char"] = func() {
		if e.search == nil {
			deleteBack()
		} else {
			e.refine(e.search.query[:max(0, len(e.search.query)-1)])
		}
	}
	e.Keymap.Register(commands)
}

// accepts decides what Enter does. Lines that fill the screen are set aside, since each key redraws the rest.
func (e *editor) accepts(line []rune) bool {
	_, height, _ := term.GetSize(int(os.Stdout.Fd()))
	fills := height > 0 && e.Line().Lines()+2 >= height && e.Cursor().Pos() == len(line)
	return fills || isComplete(e.setAside+string(line))
}

func (e *editor) read(ctx context.Context, prompt string) (string, error) {
	for e.setAside = ""; ; prompt = strings.Repeat(" ", displayWidth(prompt)) {
		text, err := e.readLines(ctx, prompt)
		if err != nil {
			return "", err
		}
		if text = e.setAside + text; isComplete(text) {
			if err := e.history.add(text); err != nil {
				fmt.Println("The history is not saved:", Escape(err.Error()))
			}
			return text, nil
		}
		e.setAside = text + "\n"
	}
}

func (e *editor) readLines(ctx context.Context, prompt string) (_ string, err error) {
	if e.usual, err = term.GetState(int(os.Stdin.Fd())); err != nil {
		return "", err
	}
	e.Prompt.Primary(func() string { return prompt })
	select {
	case <-ctx.Done(): // the editor cannot be stopped, and the process is ending
		fmt.Print(endPasteMode, "\r\n")
		return "", errors.Join(context.Cause(ctx), term.Restore(int(os.Stdin.Fd()), e.usual))
	case line := <-inBackground(e.Readline):
		return line.text, line.err
	}
}

// insertKey replaces the library's command, which moves the cursor by cells and not by characters.
func (e *editor) insertKey() {
	e.History.SkipSave()
	text := []rune(Escape(string(e.Keys.Caller()[:1])))
	if e.search != nil {
		e.refine(append(e.search.query, text...))
	} else {
		e.Cursor().InsertAt(text...)
	}
}

// abort replaces the library's command, which does nothing if another key is waiting.
func (e *editor) abort() {
	if e.search != nil {
		e.replaceText(e.search.original)
		e.endSearch()
		return
	}
	e.Display.AcceptLine()
	e.History.Accept(false, false, errCancelled)
}

// suspend is Ctrl-Z, which a terminal in raw mode leaves to the program.
func (e *editor) suspend() {
	fd := int(os.Stdin.Fd())
	raw, err := term.GetState(fd)
	if err != nil || term.Restore(fd, e.usual) != nil {
		return
	}
	e.Display.AcceptLine()
	fmt.Print(endPasteMode)
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	if syscall.Kill(0, syscall.SIGTSTP) == nil {
		select {
		case <-continued:
		case <-time.After(time.Second): // without job control, nothing stops
		}
	}
	_ = term.Restore(fd, raw) // the next read reports a terminal that has gone
	fmt.Print(beginPasteMode)
	e.Display.PrintPrimaryPrompt()
}

// completeWord inserts what all choices share or, if that is nothing, lists them.
func (e *editor) completeWord() {
	line, at := *e.Line(), e.Cursor().Pos()
	before := e.setAside + string(line[:at])
	if start := strings.LastIndexByte(before, '\n'); start >= 0 && strings.TrimSpace(before[start:]) == "" {
		e.Cursor().InsertAt(' ', ' ') // an indent
		return
	}
	c := e.complete(before, string(line[at:]))
	if len(c.choices) == 0 {
		return
	}
	typed := utf8.RuneCountInString(c.word)
	if shared := []rune(c.common()); len(shared) > typed || len(c.choices) == 1 {
		e.History.Save()
		e.Line().Cut(at-typed, at)
		e.Cursor().Set(at - typed)
		e.Cursor().InsertAt(shared...)
		return
	}
	e.Hint.SetTemporary(inColumns(c.choices, terminalWidth(os.Stdout)))
}

// inColumns lays choices out in a few lines.
func inColumns(choices []string, width int) string {
	const mostLines, gap = 8, 2
	widest := 0
	for _, choice := range choices {
		widest = min(max(widest, displayWidth(choice)), width-gap-1)
	}
	var out strings.Builder
	perLine := max(1, (width-1)/max(1, widest+gap))
	for i, choice := range choices {
		if i > 0 && i%perLine == 0 {
			out.WriteString("\r\n")
		}
		if i == perLine*mostLines {
			fmt.Fprintf(&out, "and %d more", len(choices)-i)
			break
		}
		choice = shorten(choice, widest)
		out.WriteString(choice + padding(choice, widest+gap))
	}
	return out.String()
}
