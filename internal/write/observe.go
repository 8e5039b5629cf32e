package write

import (
	"strings"

	"github.com/flightd/flightd/internal/paimon"
)

// Observe has observer told of each snapshot that the writer publishes, and with nil of any
// other change to a table. It must not block. Call Observe before the first write.
func (w *Writer) Observe(observer func(*paimon.Table, *paimon.Snapshot)) { w.observer = observer }

// published counts and announces a commit.
func (w *Writer) published(t *paimon.Table, s *paimon.Snapshot) {
	w.commits.Add(1)
	w.observer(t, s)
}

// IsOurs reports whether a flightd made a snapshot.
func IsOurs(s *paimon.Snapshot) bool { return strings.HasPrefix(s.CommitUser, userPrefix) }
