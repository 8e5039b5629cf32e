package shell

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A server sends only a message, so the position is read from it. One further in may be a view's or a file's.
var positioned = regexp.MustCompile(`^(?:(syntax error) at )?line (\d+), column (\d+): `)

// Report is a failure, spelled for a terminal over one or more lines.
type Report struct{ text string }

func (r Report) Error() string { return r.text }

// report says where in its source a piece failed. A source that has no name is short, and in sight.
func report(source string, p piece, err error, width int) Report {
	message, where, excerpt := err.Error(), "", ""
	line := p.line
	if parts := positioned.FindStringSubmatch(message); parts != nil && !p.isCommand {
		row, _ := strconv.Atoi(parts[2])
		column, _ := strconv.Atoi(parts[3])
		if lines := strings.Split(p.lead+p.text, "\n"); row >= 1 && row <= len(lines) && column >= 1 {
			if row == 1 {
				column += p.column - 1
			}
			if message = message[len(parts[0]):]; parts[1] != "" {
				message = parts[1] + ": " + message
			}
			line, where = line+row-1, fmt.Sprint(":", column)
			excerpt = "\n" + pointAt(fmt.Sprintf("LINE %d: ", line), lines[row-1], column, width)
		}
	}
	if source != "" {
		message = fmt.Sprintf("%s:%d%s: %s", source, line, where, message)
	}
	return Report{Escape(message) + excerpt}
}

// pointAt shows as much of a line as fits, with a caret under a column, which counts characters from 1.
func pointAt(label, line string, column, width int) string {
	const usualWidth, leastRoom = 100, 10
	if width == 0 {
		width = usualWidth
	}
	room := max(width-len(label), leastRoom)
	runes := []rune(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", " "))
	at := min(column-1, len(runes))
	before := Escape(string(runes[max(0, at-2*room):at]))
	after := Escape(string(runes[at:min(len(runes), at+2*room)]))
	if keep := max(room*2/3, room-displayWidth(after)-1); displayWidth(before) > keep {
		for displayWidth(before) >= keep {
			before = string([]rune(before)[1:])
		}
		before = ellipsis + before
	}
	indent := displayWidth(before)
	return label + before + shorten(after, room-indent) + "\n" + strings.Repeat(" ", len(label)+indent) + "^"
}
