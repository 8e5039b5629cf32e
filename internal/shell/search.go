package shell

import (
	"slices"
	"strings"
)

// search is Ctrl-R as in psql. The library's own takes a regular expression, so cannot find "count(".
type search struct {
	query    []rune
	at       int // the entry that is shown
	original string
}

// searchBack begins a search, or goes on to an older match.
func (e *editor) searchBack() {
	if e.search == nil {
		e.search = &search{at: e.history.Len(), original: string(*e.Line())}
	}
	e.find(e.search.at)
}

// refine searches anew for a changed query.
func (e *editor) refine(query []rune) {
	e.search.query = query
	e.find(e.history.Len())
}

// find shows the newest match before an entry. Where nothing matches, Enter has nothing old to run.
func (e *editor) find(before int) {
	query, shown := strings.ToLower(string(e.search.query)), string(*e.Line())
	matches := func(entry string) bool { return query != "" && strings.Contains(strings.ToLower(entry), query) }
	label := "search: "
	defer func() { e.Hint.Set(label + string(e.search.query) + "_") }()
	for at, entry := range slices.Backward(e.history.entries[:before]) {
		if matches(entry) && (entry != shown || before == e.history.Len()) {
			e.search.at = at
			e.replaceText(entry)
			return
		}
	}
	if query != "" {
		label = "no more matches: "
	}
	if !matches(shown) {
		e.replaceText(e.search.original)
	}
}

func (e *editor) endSearch() {
	if e.search != nil {
		e.search = nil
		e.Hint.Reset()
	}
}

func (e *editor) replaceText(text string) {
	e.Line().Set([]rune(text)...)
	e.Cursor().Set(e.Line().Len())
}
