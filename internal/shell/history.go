package shell

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
)

const (
	historyEntries    = 5000
	historyEntryBytes = 64 << 10
)

// history is what was typed, in a file that only its owner can read. An entry is a quoted line,
// appended in one write, so several shells can share the file.
type history struct {
	entries []string
	file    *os.File // nil if nothing is saved
	secret  *regexp.Regexp
}

// openHistory returns a history that works even with an error, but then saves nothing.
func openHistory(path string) (*history, error) {
	h := &history{secret: regexp.MustCompile(`(?i)(password|secret|token|credential|access[-_.]?key)[\w.-]*['"]?\s*=`)}
	if path == "" {
		return h, nil
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return h, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() { // such as /dev/null
		return h, errors.Join(err, file.Close())
	}
	data, err := io.ReadAll(file)
	if err = errors.Join(err, file.Chmod(0o600)); err != nil {
		return h, errors.Join(err, file.Close())
	}
	h.file = file
	for line := range strings.Lines(string(data)) {
		if entry, err := strconv.Unquote(strings.TrimSpace(line)); err == nil {
			h.entries = append(h.entries, escapeBut(entry, "\n\t"))
		}
	}
	if len(h.entries) > 2*historyEntries {
		h.entries = h.entries[len(h.entries)-historyEntries:]
		return h, errors.Join(file.Truncate(0), h.save(h.entries...))
	}
	return h, nil
}

func (h *history) save(entries ...string) error {
	var lines strings.Builder
	for _, entry := range entries {
		fmt.Fprintln(&lines, strconv.Quote(entry))
	}
	_, err := h.file.WriteString(lines.String())
	return err
}

func (h *history) close() {
	if h.file != nil {
		h.file.Close()
	}
}

// add saves an entry too, unless it starts with a space, seems to hold a secret, or is very long.
func (h *history) add(entry string) error {
	entry = strings.TrimRight(entry, " \n")
	if entry == "" || h.Len() > 0 && entry == h.entries[h.Len()-1] {
		return nil
	}
	h.entries = append(h.entries, entry)
	if h.file == nil || strings.HasPrefix(entry, " ") || len(entry) > historyEntryBytes || h.secret.MatchString(entry) {
		return nil
	}
	return h.save(entry)
}

// Write ignores what the library offers, which may be only a part of a statement.
func (h *history) Write(string) (int, error) { return h.Len(), nil }

func (h *history) GetLine(at int) (string, error) {
	if at < 0 || at >= len(h.entries) {
		return "", errors.New("no such entry in the history")
	}
	return h.entries[at], nil
}

func (h *history) Len() int { return len(h.entries) }

func (h *history) Dump() any { return h.entries }
