package scan

import (
	"context"
	"slices"
	"sync"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// editing is what a source remembers for a statement that changes the table: the
// files that its locators name, and what it has asked for.
type editing struct {
	mu      sync.Mutex
	numbers map[paimon.FileID]int
	folded  map[int]int64 // by file: the locators given to folded rows
	asked   []*predicate.Predicate
	packs   sync.Map // the URIs of those that references have been given into
}

// OpenToEdit pins the newest snapshot for a statement that changes what it reads.
// Its requests may name LocatorField. It shows rows that wait for a compaction to
// become visible, as they are committed and must not be overwritten unseen.
func OpenToEdit(ctx context.Context, t *paimon.Table) (*Source, error) {
	s, err := Open(ctx, t)
	if err != nil {
		return nil, err
	}
	if s.companion != nil {
		return nil, fault.Unsupportedf("table %s: changing rows that are read together with branch %q",
			t, s.companion.table.BranchName())
	}
	s.lowestLevel, s.editing = 0, &editing{numbers: map[paimon.FileID]int{}, folded: map[int]int64{}}
	return s, nil
}

// Pinned returns the snapshot that is read, or nil before the first commit.
func (s *Source) Pinned() *paimon.Snapshot { return s.snapshot }

func (e *editing) note(p *predicate.Predicate) {
	if e != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.asked = append(e.asked, p)
	}
}

// Reach returns a test of whether any plan so far has read a bucket, or would have
// if it had held rows. It is for one goroutine.
func (s *Source) Reach(ctx context.Context) (func(partition []byte, bucket int32) bool, error) {
	manifests, err := s.table.Manifests(ctx, s.snapshot)
	if err != nil {
		return nil, err
	}
	asked := slices.Clone(s.editing.asked)
	// In a partition with another number of buckets, a key may be in any.
	buckets := s.table.Options.Buckets()
	rescaled := sync.OnceValue(func() bool {
		files, err := s.table.LiveFiles(ctx, manifests)
		return err != nil || slices.ContainsFunc(files, func(e *paimon.Entry) bool { return e.TotalBuckets != buckets })
	})
	pruners := make([]*pruner, len(asked))
	return func(partition []byte, bucket int32) bool {
		values, err := paimon.DecodeRow(partition, s.partitionFields)
		if err != nil {
			return true
		}
		file := &entry{Entry: &paimon.Entry{Bucket: bucket, TotalBuckets: buckets}}
		for i, p := range asked {
			if pruners[i] == nil {
				pruners[i] = newPruner(s, p)
			}
			if pruners[i].keepsPartition(values) && (pruners[i].keepsBucket(file) || rescaled()) {
				return true
			}
		}
		return false
	}, nil
}

// Part is files that can be replaced without regard to any others: one file, those
// that hold the columns of the same rows, or all that may hold versions of some keys.
type Part struct {
	// Files are, under data evolution, the data files from the newest and then the blob files.
	Files     []*paimon.Entry
	Partition []types.Value
	// Number is what locators call Files[0], or -1 if none has named it.
	Number int
	plan   *Plan
	split  split
}

// Parts returns the parts that hold any of the files that locators have named and
// that wanted reports.
func (s *Source) Parts(ctx context.Context, wanted func(file int) bool) ([]Part, error) {
	s.editing.mu.Lock()
	defer s.editing.mu.Unlock()
	unedited := *s
	unedited.editing = nil // this plan reads nothing
	p, err := unedited.planBranch(ctx, Request{}, nil)
	if err != nil {
		return nil, err
	}
	p.source = s
	isWanted := func(e *entry) bool {
		number, ok := s.editing.numbers[e.FileID()]
		return ok && wanted(number)
	}
	var parts []Part
	for _, files := range p.splits {
		if !slices.ContainsFunc(files.entries, isWanted) {
			continue
		}
		part := Part{Partition: files.partition, Number: -1, plan: p, split: files}
		for _, e := range files.entries {
			part.Files = append(part.Files, e.Entry)
		}
		if number, ok := s.editing.numbers[part.Files[0].FileID()]; ok {
			part.Number = number
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// Read streams the part's rows, in stored order unless it is of a key table. With
// deleted, rows that a deletion vector hides are among them.
func (p Part) Read(ctx context.Context, fields []types.Field, deleted bool, sink vector.Sink) error {
	one := &Plan{source: p.plan.source, request: Request{Columns: fields, Outputs: len(fields)}, splits: []split{p.split}}
	if !deleted {
		one.deletions = p.plan.deletions
	}
	for _, e := range p.Files {
		one.rows += e.File.Rows
	}
	return one.Read(ctx, 1, func() ([]Filter, vector.Sink) { return nil, sink })
}
