package paimon

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"path"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

// Consumer is the progress of a streaming reader. Other engines pass over all but
// NextSnapshot, and drop the rest when they move it.
type Consumer struct {
	Name         string `json:"-"`
	NextSnapshot int64  `json:"nextSnapshot"`
	// After is the delta manifest list of the snapshot before the next. It tells that snapshot
	// from one that took its id after a rollback.
	After string `json:"flightdAfter,omitempty"`
	// OwedRows is set until the reader acknowledges the rows that the table had before the next snapshot.
	OwedRows bool `json:"flightdOwedRows,omitempty"`
	// RolledBackTo is the last snapshot that a rollback kept, if there was one since the reader last began.
	RolledBackTo *int64 `json:"flightdRolledBackTo,omitempty"`
}

func (t *Table) consumerPath(name string) string {
	return path.Join(t.branchDir(), "consumer", "consumer-"+name)
}

// CheckConsumerName refuses a name that cannot be a file's.
func CheckConsumerName(name string) error { return checkRefName("consumer", name) }

// Consumers returns the branch's consumers by name.
func (t *Table) Consumers(ctx context.Context) ([]*Consumer, error) {
	return readNamed(ctx, t, t.branchDir(), "consumer", func(name, file string) (*Consumer, error) {
		consumer := &Consumer{Name: name}
		return consumer, t.readJSON(ctx, file, consumer)
	})
}

// ConsumerNames lists the branch's consumers, damaged ones too.
func (t *Table) ConsumerNames(ctx context.Context) ([]string, error) {
	names, err := t.listNamed(ctx, t.branchDir(), "consumer")
	return names, t.wrap(err)
}

// Consumer returns a consumer, or fails with fault.NotFound.
func (t *Table) Consumer(ctx context.Context, name string) (*Consumer, error) {
	if err := CheckConsumerName(name); err != nil {
		return nil, t.wrap(err)
	}
	c := &Consumer{Name: name}
	switch err := t.readJSON(ctx, t.consumerPath(name), c); {
	case errors.Is(err, fs.ErrNotExist):
		names, _ := t.ConsumerNames(ctx)
		return nil, t.notFound("consumer", name, names)
	case err != nil:
		return nil, t.wrap(err)
	case c.NextSnapshot < 1:
		return nil, t.wrap(damaged(t.consumerPath(name), errors.New("it names no next snapshot")))
	}
	return c, nil
}

// ConsumerAt returns a consumer that takes a snapshot next. It fails with fault.NotFound unless
// that is kept, as a snapshot or a changelog, or is the one to come.
func (t *Table) ConsumerAt(ctx context.Context, name string, next int64) (*Consumer, error) {
	c := &Consumer{Name: name, NextSnapshot: next}
	before, err := t.readRetained(ctx, next-1)
	if err == nil {
		c.After = before.DeltaManifestList
		return c, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, t.wrap(err)
	}
	if _, err = t.SnapshotOrChangelog(ctx, next); fault.KindOf(err) == fault.NotFound && next == 1 {
		if latest, latestErr := t.findLatest(ctx); latest == nil {
			err = latestErr
		}
	}
	return c, err
}

// WriteConsumer stores a consumer durably.
func (t *Table) WriteConsumer(ctx context.Context, c *Consumer) error {
	if err := CheckConsumerName(c.Name); err != nil {
		return t.wrap(err)
	}
	data, err := json.Marshal(c)
	if err == nil {
		err = t.FS.Overwrite(ctx, t.consumerPath(c.Name), data)
	}
	return t.wrap(err)
}

// RemoveConsumer forgets a consumer. A missing one is no error.
func (t *Table) RemoveConsumer(ctx context.Context, name string) error {
	if err := CheckConsumerName(name); err != nil {
		return t.wrap(err)
	}
	if err := t.FS.Retract(ctx, t.consumerPath(name)); !errors.Is(err, fs.ErrNotExist) {
		return t.wrap(err)
	}
	return nil
}

// CheckNotUndone fails with fault.Conflict if a rollback took away a snapshot that c has read.
func (t *Table) CheckNotUndone(ctx context.Context, c *Consumer) error {
	read := c.NextSnapshot - 1
	undone := c.RolledBackTo != nil && read > *c.RolledBackTo
	if !undone && read > 0 {
		switch s, err := t.readRetained(ctx, read); {
		case err == nil:
			undone = c.After != "" && c.After != s.DeltaManifestList
		case !errors.Is(err, fs.ErrNotExist):
			return t.wrap(err)
		default:
			latest, err := t.findLatest(ctx)
			if err != nil {
				return err
			}
			undone = latest == nil || latest.ID < read
		}
	}
	if undone {
		return t.wrap(fault.New(fault.Conflict, "consumer %q has read snapshot %d, which a rollback has undone; "+
			"move or remove it with sys.reset_consumer", c.Name, read))
	}
	return nil
}

// FirstUnconsumed returns the oldest snapshot that a consumer has yet to read, or the greatest id.
func (t *Table) FirstUnconsumed(ctx context.Context) (int64, error) {
	consumers, err := t.Consumers(ctx)
	first := int64(math.MaxInt64)
	for _, c := range consumers {
		first = min(first, c.NextSnapshot)
	}
	return first, err
}

// ConsumerPatience is how long a consumer may rest, if 'consumer.expiration-time' limits that.
func (o Options) ConsumerPatience() (time.Duration, bool) {
	return ParseDuration(o.value("consumer.expiration-time"))
}

// ConsumerWritten returns when a consumer last moved or began to read.
func (t *Table) ConsumerWritten(ctx context.Context, name string) (time.Time, error) {
	return t.FS.Modified(ctx, t.consumerPath(name))
}
