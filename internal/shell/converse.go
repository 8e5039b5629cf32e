package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
)

// Converse takes statements from the terminal on standard input until the user leaves or ctx ends.
// It takes over the process's SIGINT, which then ends only a statement.
func (s *Shell) Converse(ctx context.Context, run Runner, historyPath string) error {
	s.run, s.conversing, s.whole = run, true, nil
	signal.Reset(os.Interrupt)
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt) // so that none between statements ends the process
	defer signal.Stop(interrupts)

	read := s.plainReader()
	if terminalWidth(s.out) > 0 && os.Getenv("TERM") != "dumb" {
		history, err := openHistory(historyPath)
		if err != nil {
			fmt.Fprintln(s.messages, "The history is not saved:", Escape(err.Error()))
		}
		defer history.close()
		read = newEditor(history, func(before, after string) completion { return s.complete(ctx, before, after) }).read
	}
	for ctx.Err() == nil {
		text, err := read(ctx, s.prompt(ctx))
		if err == nil {
			err = s.answer(ctx, text)
		}
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, errQuit):
			return nil
		case errors.As(err, new(Report)):
			fmt.Fprintln(s.messages, "Error:", err)
		case err != nil && !errors.Is(err, errCancelled):
			return err
		}
	}
	return context.Cause(ctx)
}

func (s *Shell) prompt(ctx context.Context) string {
	const longestName = 20
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	name := "flightd"
	if found := s.lookUp(ctx, placeQuery); len(found) == 1 {
		name = found[0]
	}
	return shorten(Escape(name), longestName) + "> "
}

// bareWords are what a newcomer types.
var bareWords = map[string]string{"help": `\?`, "quit": `\q`, "exit": `\q`}

func withoutBareWord(text string) string {
	if command, ok := bareWords[strings.ToLower(strings.Trim(text, "; \n"))]; ok {
		return command
	}
	return text
}

// isComplete reports whether Enter is to run a text, and not to add a line to it.
func isComplete(text string) bool {
	pieces, open := split(withoutBareWord(text))
	return !open || len(pieces) > 1 && pieces[len(pieces)-2].text == `\q`
}

// answer runs what was entered, up to the first failure or Ctrl-C.
func (s *Shell) answer(ctx context.Context, text string) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	pieces, _ := split(withoutBareWord(text))
	for _, p := range pieces {
		if err := s.execute(ctx, "", p); err != nil {
			return err
		}
	}
	return nil
}

// plainReader leaves editing to the terminal, for one that cannot move its cursor or does not get the output.
func (s *Shell) plainReader() func(context.Context, string) (string, error) {
	lines := newLineReader(os.Stdin)
	return func(ctx context.Context, prompt string) (text string, err error) {
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
		defer stop()
		for text == "" || !isComplete(text) {
			fmt.Fprint(s.messages, prompt)
			line, err := lines.read(ctx)
			if err != nil {
				fmt.Fprintln(s.messages)
				return "", err
			}
			text, prompt = text+line, strings.Repeat(" ", displayWidth(prompt))
		}
		return text, nil
	}
}
