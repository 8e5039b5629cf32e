package paimon

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/flightd/flightd/internal/storage"
)

// A Trace is a file under writer/<commit user>/ that points to a numbered commit, and outlives its
// snapshot. Its name says all, and is never used twice, so servers that race overwrite nothing.
// Other engines do not look there.
type Trace struct {
	Snapshot, Number int64
	Done             bool // the snapshot was published; else it was about to be
	attempt          string
}

const (
	tracesDir   = "writer"
	begunSuffix = "begun"
	doneSuffix  = "done"
)

// NewTrace returns the trace of a commit that is about to be made.
func NewTrace(snapshot, number int64) Trace {
	return Trace{Snapshot: snapshot, Number: number, attempt: uuid.NewString()}
}

// Finished returns the trace that says that tr's commit was made.
func (tr Trace) Finished() Trace {
	tr.Done = true
	return tr
}

func (t *Table) tracePath(user string, tr Trace) string {
	suffix := begunSuffix
	if tr.Done {
		suffix = doneSuffix
	}
	return path.Join(t.branchDir(), tracesDir, user, fmt.Sprintf("%d.%d.%s.%s", tr.Snapshot, tr.Number, tr.attempt, suffix))
}

func parseTrace(name string) (tr Trace, ok bool) {
	parts := strings.Split(name, ".")
	if len(parts) != 4 || parts[3] != begunSuffix && parts[3] != doneSuffix {
		return tr, false
	}
	snapshot, snapshotErr := strconv.ParseInt(parts[0], 10, 64)
	number, numberErr := strconv.ParseInt(parts[1], 10, 64)
	return Trace{snapshot, number, parts[3] == doneSuffix, parts[2]}, snapshotErr == nil && numberErr == nil
}

// TracedUsers lists the commit users that have traces.
func (t *Table) TracedUsers(ctx context.Context) (users []string, err error) {
	entries, err := t.FS.List(ctx, path.Join(t.branchDir(), tracesDir))
	for _, e := range entries {
		if e.IsDir {
			users = append(users, e.Name)
		}
	}
	return users, t.wrap(err)
}

// Traces returns a commit user's traces, newest snapshot first, and for one snapshot those that are done first.
func (t *Table) Traces(ctx context.Context, user string) (traces []Trace, err error) {
	entries, err := t.FS.List(ctx, path.Join(t.branchDir(), tracesDir, user))
	for _, e := range entries {
		if tr, ok := parseTrace(e.Name); ok {
			traces = append(traces, tr)
		}
	}
	rank := map[bool]int{false: 1}
	slices.SortFunc(traces, func(a, b Trace) int { return cmp.Or(cmp.Compare(b.Snapshot, a.Snapshot), rank[a.Done]-rank[b.Done]) })
	return traces, t.wrap(err)
}

// WriteTrace stores a trace. It has a byte, as some stores take an empty object for a directory.
func (t *Table) WriteTrace(ctx context.Context, user string, tr Trace) error {
	return t.wrap(storage.WriteFile(ctx, t.FS, t.tracePath(user, tr), []byte{'\n'}))
}

// RemoveTraces deletes traces.
func (t *Table) RemoveTraces(ctx context.Context, user string, traces []Trace) error {
	for _, tr := range traces {
		if err := t.FS.Remove(ctx, t.tracePath(user, tr)); err != nil {
			return t.wrap(err)
		}
	}
	return nil
}
