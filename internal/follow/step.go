package follow

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/flightd/flightd/internal/fair"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/scan"
)

// What a watcher keeps for its followers.
const (
	maxStepBytes  = 4 << 20
	maxStepsBytes = 32 << 20
	maxSteps      = 256
	stepLife      = 5 * time.Second
)

// step is what one snapshot changed. It is shared, and read-only.
type step struct {
	source *scan.Source // nil if nothing changed
	// rows are all of the source's, if they were read, with the columns of fields.
	rows   *vector.Batch
	fields []types.Field
}

// stepKey names a step by files, whose names are never used twice.
type stepKey struct {
	before, after string
	exact         bool
}

// sharedStep is made by the first follower that wants it, while the others wait.
type sharedStep struct {
	key   stepKey
	began time.Time
	ready chan struct{}
	step  *step // nil if its maker failed
	bytes int64 // under steps.mu
}

// steps holds a table's recent steps, oldest first.
type steps struct {
	mu     sync.Mutex
	recent []*sharedStep
	bytes  int64
	memory *memory.Reservation
}

func (c *steps) get(ctx context.Context, key stepKey, build func() (*step, error)) (*step, error) {
	for {
		shared, isNew := c.find(key)
		if isNew {
			return c.fill(shared, build)
		}
		select {
		case <-shared.ready:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if shared.step != nil {
			return shared.step, nil
		}
	}
}

func (c *steps) find(key stepKey) (_ *sharedStep, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, shared := range slices.Backward(c.recent) {
		if shared.key == key {
			return shared, false
		}
	}
	shared := &sharedStep{key: key, began: time.Now(), ready: make(chan struct{})}
	c.recent = append(c.recent, shared)
	return shared, true
}

func (c *steps) fill(shared *sharedStep, build func() (*step, error)) (_ *step, err error) {
	defer close(shared.ready)
	defer c.settle(shared)
	shared.step, err = build()
	return shared.step, err
}

// settle counts a step's rows, and drops the oldest steps beyond the limits. A failure is not kept.
func (c *steps) settle(shared *sharedStep) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch at := slices.Index(c.recent, shared); {
	case at < 0:
	case shared.step == nil:
		c.drop(at)
	case shared.step.rows != nil:
		shared.bytes = shared.step.rows.Size(0, shared.step.rows.Len)
		c.bytes += shared.bytes
	}
	for len(c.recent) > 0 && (len(c.recent) > maxSteps || c.bytes > maxStepsBytes || c.memory.Resize(c.bytes) != nil) {
		c.drop(0)
	}
}

// forget drops the steps of a given age and older.
func (c *steps) forget(age time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.recent) > 0 && time.Since(c.recent[0].began) >= age {
		c.drop(0)
	}
}

// drop needs mu.
func (c *steps) drop(at int) {
	c.bytes -= c.recent[at].bytes
	c.recent = slices.Delete(c.recent, at, at+1)
	_ = c.memory.Resize(c.bytes) // it fails only to grow, which settle tries again
}

// step returns what s changed. before is nil for the first snapshot, and if it has expired.
func (w *watcher) step(ctx context.Context, before, s *paimon.Snapshot, exact bool) (*step, error) {
	key := stepKey{after: s.DeltaManifestList, exact: exact && len(w.table.Schema.PrimaryKeys) > 0 && lastRowWins(w.table)}
	if before != nil {
		key.before = before.DeltaManifestList
	}
	return w.steps.get(ctx, key, func() (*step, error) {
		var made *step
		err := w.table.Together(func() (err error) {
			made, err = w.makeStep(ctx, before, s, key.exact)
			return err
		}, func() (err error) {
			_, err = w.checkFollows(ctx, before, s)
			return err
		})
		if err == nil {
			return made, nil
		}
		if isKept, cause := w.checkFollows(ctx, before, s); isFinal(cause) { // it comes before any missing file
			return nil, cause
		} else if cause == nil && !isKept && fault.KindOf(err) == fault.Corrupt {
			return nil, w.errExpired(ctx, s.ID-1)
		}
		return nil, err
	})
}

// checkFollows fails unless s, which has been read already, was committed on before. It reports
// whether before has yet to expire.
func (w *watcher) checkFollows(ctx context.Context, before, s *paimon.Snapshot) (isKept bool, err error) {
	if before == nil {
		return s.ID == 1, nil
	}
	switch stored, err := w.table.Snapshot(ctx, before.ID); {
	case err == nil && stored.Is(before):
		return true, nil
	case err != nil && fault.KindOf(err) != fault.NotFound:
		return false, err
	case err != nil && s.TotalRecordCount == before.TotalRecordCount+s.DeltaRecordCount:
		if _, err := w.table.SnapshotOrChangelog(ctx, s.ID); err == nil { // a rollback would have taken both
			return false, nil
		}
	}
	return false, w.errGone(ctx, before.ID)
}

var errTooLarge = errors.New("the step is too large to share")

func (w *watcher) makeStep(ctx context.Context, before, s *paimon.Snapshot, exact bool) (*step, error) {
	t := w.table
	if s.SchemaID > t.Schema.ID {
		schema, err := t.SchemaByID(ctx, s.SchemaID)
		if err != nil {
			return nil, err
		}
		if !readAlike(t.Schema, schema) {
			return nil, errAltered(t)
		}
	}
	changes, err := changesOf(ctx, t, before, s, exact)
	if changes == nil || err != nil {
		return &step{}, err
	}
	if changes.Mode == scan.Diff && before == nil && s.ID > 1 {
		return nil, w.errExpired(ctx, s.ID-1)
	}
	source, err := scan.OpenChanges(t, t.Schema, *changes)
	if err != nil || w.followers.Load() == 1 {
		return &step{source: source}, err
	}
	fields := append(source.Fields(), scan.RowKindField)
	rows, bytes := vector.NewBatch(fields), int64(0)
	err = read(ctx, source, scan.Request{Columns: fields, Outputs: len(fields)}, func(b *vector.Batch) error {
		if bytes += b.Size(0, b.Len); bytes > maxStepBytes {
			return errTooLarge
		}
		rows.Append(b)
		return nil
	})
	if err != nil { // a follower's own read may pass over what failed, and else reports it
		return &step{source: source}, nil //nolint:nilerr
	}
	return &step{source: source, rows: rows, fields: fields}, nil
}

// read pushes a source's rows in their order.
func read(ctx context.Context, source *scan.Source, request scan.Request, sink vector.Sink) error {
	files, err := source.Plan(ctx, request)
	if err != nil {
		return err
	}
	if files.Rows() > vector.BatchRows {
		// Only while it works does a follower count among the statements that yield to each other.
		fair.Enter()
		defer fair.Leave()
		push := sink
		sink = func(b *vector.Batch) error {
			fair.Leave()
			defer fair.Enter()
			return push(b)
		}
	}
	return files.Read(ctx, 1, func() ([]scan.Filter, vector.Sink) { return nil, sink })
}
