package shell

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// piece is a statement or a command, and where it begins in its source.
type piece struct {
	text         string
	line, column int
	isCommand    bool
	expanded     bool   // the statement ended with \gx
	lead         string // the end of what precedes it on its line
}

// splitter cuts lines into pieces. Unlike the lexer it takes text as it arrives, and refuses none.
type splitter struct {
	pending  strings.Builder
	start    piece // of what is pending
	lines    int
	quote    rune // the one that is open
	comments int  // how many are open
}

// isOpen reports whether a statement or a comment awaits its end.
func (s *splitter) isOpen() bool { return s.pending.Len() > 0 || s.comments > 0 }

// feed takes a line with its ending, and returns the pieces that it completes.
func (s *splitter) feed(line string) (done []piece) {
	s.lines++
	column := 1
	for at, size := 0, 0; at < len(line); at += size {
		rest := line[at:]
		var r rune
		r, size = utf8.DecodeRuneInString(rest)
		here := piece{line: s.lines, column: column, lead: line[:at]}
		begins := false
		switch {
		case s.quote != 0:
			if r == s.quote {
				s.quote = 0
			}
		case strings.HasPrefix(rest, "/*"):
			begins = s.comments == 0 && strings.HasPrefix(rest, "/*+") // a hint is for the parser to judge
			s.comments, size = s.comments+1, 2
			if s.pending.Len() == 0 && s.comments == 1 {
				s.start = here
			}
		case s.comments > 0:
			if strings.HasPrefix(rest, "*/") {
				s.comments, size = s.comments-1, 2
			}
		case strings.HasPrefix(rest, "--"):
			if size = strings.IndexAny(rest, "\r\n"); size < 0 {
				size = len(rest)
			}
		case r == ';':
			done = append(done, s.flush()...)
		case r == '\\', r == '.' && s.pending.Len() == 0:
			return append(done, s.command(here, strings.TrimSpace(rest))...)
		case r == '\'' || r == '"' || r == '`':
			s.quote, begins = r, true
		default:
			begins = !unicode.IsSpace(r) && r != '\uFEFF'
		}
		if begins && s.pending.Len() == 0 {
			s.start = here
		}
		if begins || s.pending.Len() > 0 {
			s.pending.WriteString(rest[:size])
		}
		column += utf8.RuneCountInString(rest[:size])
	}
	return done
}

// command takes the rest of a line. As in psql, \g ends a statement, and others leave it pending.
func (s *splitter) command(here piece, text string) []piece {
	if s.pending.Len() > 0 && (text == `\g` || text == `\gx` || text == `\G`) {
		s.start.expanded = text != `\g`
		return s.flush()
	}
	if s.pending.Len() > 0 {
		s.pending.WriteByte('\n')
	}
	here.text, here.isCommand = text, true
	return []piece{here}
}

// flush ends what is pending. A comment that is still open goes to the parser, which names the fault.
func (s *splitter) flush() []piece {
	p := s.start
	if p.text = strings.TrimRightFunc(s.pending.String(), unicode.IsSpace); p.text == "" && s.comments > 0 {
		p.text = "/*"
	}
	if *s = (splitter{lines: s.lines}); p.text == "" {
		return nil
	}
	return []piece{p}
}

// split returns the pieces of a text, and whether the last of them lacks its end.
func split(text string) (pieces []piece, open bool) {
	var s splitter
	for line := range strings.Lines(text) {
		pieces = append(pieces, s.feed(line)...)
	}
	open = s.isOpen()
	return append(pieces, s.flush()...), open
}

// verb returns a statement's first word, in upper case.
func (p piece) verb() string {
	end := strings.IndexFunc(p.text, func(r rune) bool { return !unicode.IsLetter(r) })
	if end < 0 {
		end = len(p.text)
	}
	return strings.ToUpper(p.text[:end])
}
