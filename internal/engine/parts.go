package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/planner"
)

// Unless a client asks for a number, a query has a part for so many expected rows or
// stored bytes, and few in all: drivers open all at once, and each has its own workers.
const (
	rowsPerPart  = 250_000
	bytesPerPart = 64 << 20
	usualParts   = 4
)

// Parts says into how many parts the query is best cut. If wanted is not 0, it is
// that many, but no more than the rows expected. Only a scan with filters and
// projections has more than one.
func (q *Query) Parts(wanted int) int {
	node := q.root.LoneScan()
	if node == nil || wanted == 1 || node.Files.Rows() == 0 || node.Files.IsLookup() || node.Source.Plain() != nil {
		return 1
	}
	rows := planner.ExpectedRows(q.root.Input)
	if wanted == 0 {
		bytes := float64(node.Files.Bytes()) * rows / float64(node.Files.Rows())
		wanted = int(min(max(rows/rowsPerPart, bytes/bytesPerPart), usualParts))
	}
	return max(1, min(wanted, int(rows)))
}

// Part returns part i of n, where Parts gave n. The parts' rows are disjoint, and together
// the query's. Running one does not close the query.
func (q *Query) Part(i, n int) *Query {
	part := *q
	part.close = func() {}
	if node := q.root.LoneScan(); n > 1 {
		part.root = q.root.WithFiles(node.Files.Part(i, n))
	}
	return &part
}

// Basis lets any engine on the warehouse plan a query again as it was: under Context,
// from the same text, parameters and settings. If the digests then agree, so do the rows
// of each part, but for random values and listings of metadata.
type Basis struct {
	Began  time.Time
	Pins   []paimon.Pin `json:",omitempty"`
	Digest []byte
}

// Basis returns that of the query when it is cut into so many parts.
func (q *Query) Basis(parts int) Basis {
	const digestBytes = 16
	basis := Basis{Began: q.root.Basis.Began.UTC()}
	var lines []string
	for _, source := range q.root.Basis.Sources {
		basis.Pins = append(basis.Pins, source.Table().Pin(source.SnapshotID()))
		lines = append(lines, source.Identity())
	}
	for _, view := range q.root.Basis.Views {
		lines = append(lines, fmt.Sprintf("%q %q %q\n", view, view.Columns, view.Query))
	}
	slices.Sort(lines)
	digest := sha256.New()
	digest.Write([]byte(strings.Join(lines, "")))
	if node := q.root.LoneScan(); parts > 1 && node != nil {
		node.Files.IdentifyCut(digest)
	}
	basis.Digest = digest.Sum(nil)[:digestBytes]
	return basis
}

// Context returns a context under which statements are planned on the basis.
func (b Basis) Context(ctx context.Context) context.Context {
	return planner.AsBegunAt(paimon.WithPins(ctx, b.Pins), b.Began)
}

// Lasts shortens a time to well within that for which the query's tables keep old
// snapshots. It stops at a minute, since this process keeps them until the query is closed.
func (q *Query) Lasts(wanted time.Duration) time.Duration {
	for _, source := range q.root.Basis.Sources {
		if retained, ok := source.Table().Options.TimeRetained(); ok {
			wanted = min(wanted, max(retained/2, time.Minute))
		}
	}
	return wanted
}
