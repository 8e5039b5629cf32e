package shell

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const ellipsis = "…"

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// steersTerminal reports whether r moves the cursor or reorders text.
func steersTerminal(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func isPlainASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// Escape spells out what would steer a terminal, and bytes that are not UTF-8.
func Escape(text string) string { return escapeBut(text, "") }

// escapeBut is Escape, but leaves the characters in kept.
func escapeBut(text, kept string) string {
	if isPlainASCII(text) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if steersTerminal(r) && !strings.ContainsRune(kept, r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

func displayWidth(text string) int {
	if isPlainASCII(text) {
		return len(text)
	}
	return uniseg.StringWidth(text)
}

// cutAt parts text after as many whole characters as fit in width.
func cutAt(text string, width int) (head, rest string) {
	for rest = text; rest != ""; {
		_, after, cells, _ := uniseg.FirstGraphemeClusterInString(rest, -1)
		if width -= cells; width < 0 {
			break
		}
		rest = after
	}
	return text[:len(text)-len(rest)], rest
}

// shorten ends text with an ellipsis if it is wider than width.
func shorten(text string, width int) string {
	if _, rest := cutAt(text, width); rest == "" {
		return text
	}
	head, _ := cutAt(text, width-1)
	return head + ellipsis
}

// wrap parts text at its line ends, and wherever a line is wider than width.
func wrap(text string, width int) (lines []string) {
	const widestCharacter = 4
	for line := range strings.SplitSeq(text, "\n") {
		for more := true; more; more = line != "" {
			var head string
			head, line = cutAt(line, max(width, widestCharacter))
			if head == "" { // a cluster that no line could hold
				head, line = line, ""
			}
			lines = append(lines, head)
		}
	}
	return lines
}

func padding(text string, width int) string {
	return strings.Repeat(" ", max(0, width-displayWidth(text)))
}
