package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path"
	"slices"
	"strconv"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

const (
	// maxRounds bounds a race with other committers, the last of which finishes the job.
	maxRounds = 10
	// maxCatchUp is the longest gap that is filled snapshot by snapshot.
	maxCatchUp = 100
)

var errOvertaken = errors.New("other writers keep publishing first")

// Sync brings a table's Iceberg metadata, if it has any, up to its newest snapshot, schema and
// tags. It follows a change that already stands, so it only logs a failure, which the next
// Sync mends. One process must not run two at once for a table.
func Sync(ctx context.Context, t *paimon.Table) {
	if t.Options.PublishesIceberg() {
		follow(ctx, t, update)
	}
}

// Refresh is Sync for a table that has been altered or moved, and need not be loaded. It also
// deletes the metadata that the options no longer ask for.
func Refresh(ctx context.Context, t *paimon.Table) {
	follow(ctx, t, func(ctx context.Context, loaded *paimon.Table) (err error) {
		for _, inCatalog := range []bool{false, true} {
			if was := t.Options; was.PublishesIceberg() && was.Iceberg().InCatalog == inCatalog &&
				(!loaded.Options.PublishesIceberg() || loaded.Options.Iceberg().InCatalog != inCatalog) {
				err = withdraw(ctx, loaded, inCatalog)
			}
		}
		return errors.Join(err, update(ctx, loaded))
	})
}

// Forget deletes the metadata that lies outside a table which has left its place.
func Forget(ctx context.Context, t *paimon.Table) {
	if t.Destination == "" {
		report(t, withdraw(context.WithoutCancel(ctx), t, true))
	}
}

// ForgetDatabase is Forget for the tables of a database, whose handles table makes.
func ForgetDatabase(ctx context.Context, table func(name string) *paimon.Table) {
	t := table("any")
	d, err := directoryOf(t, true)
	if err != nil {
		return
	}
	entries, err := d.fs.List(context.WithoutCancel(ctx), path.Dir(path.Dir(d.dir)))
	report(t, err)
	for _, e := range entries {
		if e.IsDir {
			Forget(ctx, table(e.Name))
		}
	}
}

// follow runs work on the table with its newest schema. Branches and drafts are not published.
func follow(ctx context.Context, t *paimon.Table, work func(context.Context, *paimon.Table) error) {
	if t.Branch != "" || t.Destination != "" {
		return
	}
	report(t, func() (err error) {
		defer fault.Recover(&err)
		ctx, loaded := context.WithoutCancel(ctx), *t
		if loaded.Schema, err = t.NewestSchema(ctx); err != nil {
			return err
		}
		loaded.Options = loaded.Schema.Options
		return work(ctx, &loaded)
	}())
}

func report(t *paimon.Table, err error) {
	if err != nil {
		slog.Warn("the Iceberg metadata is not up to date", "table", t.String(), "error", err)
	}
}

func update(ctx context.Context, t *paimon.Table) error {
	if err := t.Schema.CheckIceberg(); err != nil || !t.Options.PublishesIceberg() {
		return err
	}
	options := t.Options.Iceberg()
	dir, err := directoryOf(t, options.InCatalog)
	if err != nil {
		return err
	}
	for round := range maxRounds {
		p := &publisher{view: newView(t), options: options, dir: dir}
		if err = p.run(ctx, round > 0); !errors.Is(err, errOvertaken) {
			break
		}
	}
	return err
}

// publisher makes one attempt to publish the newest snapshot.
type publisher struct {
	*view
	options paimon.Iceberg
	dir     directory

	hint     int64
	versions []int64   // all that there were, if they were listed
	version  int64     // the highest, or 0
	current  *metadata // of that version; nil if there is none to read
	latest   *paimon.Snapshot
}

// look reads the highest version and then the newest snapshot. In that order, a
// version beyond the snapshot can only be left from a rollback.
func (p *publisher) look(ctx context.Context, lists bool) (err error) {
	p.hint = p.dir.hint(ctx)
	if p.version, p.current = p.hint, nil; lists {
		if p.versions, err = p.dir.versions(ctx); err != nil {
			return err
		}
		p.version = slices.Max(append(p.versions, 0))
	}
	if p.version > 0 {
		if p.current, err = p.dir.read(ctx, p.version); errors.Is(err, fs.ErrNotExist) {
			return errOvertaken
		} else if err != nil {
			return err
		}
	}
	if p.latest, err = p.table.LatestSnapshot(ctx); err != nil || p.latest == nil || lists {
		return err
	}
	if p.current == nil || p.latest.ID < p.version || p.latest.ID > p.version+1 { // the hint is not to be trusted
		return p.look(ctx, true)
	}
	return nil
}

func (p *publisher) run(ctx context.Context, lists bool) error {
	if err := p.look(ctx, lists); err != nil || p.latest == nil {
		return err
	}
	if p.current != nil {
		if place, err := p.dir.fs.Path(p.current.Location); err == nil && p.options.InCatalog && place == path.Dir(p.dir.dir) {
			return fault.New(fault.Exists, "%s holds an Iceberg table of its own", place)
		}
	}
	first := p.version
	err := p.catchUp(ctx)
	if kind := fault.KindOf(err); isDamage(err) || kind == fault.NotFound || kind == fault.Unsupported {
		if err = p.checkStillLatest(ctx); err == nil { // else what is missing was retired by another writer
			err = p.publish(ctx, nil, p.latest)
		}
	}
	if err == nil {
		err = p.checkStillLatest(ctx)
	}
	if err == nil && p.hint != p.version {
		err = p.dir.fs.Replace(ctx, p.dir.file(hintFile), strconv.AppendInt(nil, p.version, 10))
	}
	if err == nil { // the hint may have replaced a later one
		err = p.checkStillLatest(ctx)
	}
	if err != nil {
		return err
	}
	return p.removeVersions(ctx, first)
}

// catchUp continues the current metadata from the last snapshot that it shares with the table.
func (p *publisher) catchUp(ctx context.Context) error {
	errUnrelated := fault.New(fault.NotFound, "no metadata can be continued")
	m := p.current
	if m == nil || !m.describes(p.table) || m.FormatVersion != p.options.Version || p.latest.ID-p.version > maxCatchUp {
		return errUnrelated
	}
	shared, err := p.table.Snapshot(ctx, min(p.version, p.latest.ID))
	if err != nil {
		return err
	}
	history := m.upTo(shared)
	if history == nil {
		return errUnrelated
	}
	if shared.ID == p.latest.ID {
		return p.publish(ctx, history, nil)
	}
	for id := shared.ID + 1; id <= p.latest.ID; id++ {
		s, err := p.table.Snapshot(ctx, id)
		if err == nil {
			err = p.publish(ctx, history, s)
		}
		if err != nil {
			return err
		}
		history = slices.Clone(p.current.Snapshots)
	}
	return nil
}

func (p *publisher) checkStillLatest(ctx context.Context) error {
	latest, err := p.table.LatestSnapshot(ctx)
	if err == nil && (latest == nil || !latest.Is(p.latest)) {
		return errOvertaken
	}
	return err
}

// removeVersions deletes those of a history that was rolled back, and those too old to keep.
// first is the highest that there was before this attempt.
func (p *publisher) removeVersions(ctx context.Context, first int64) error {
	oldest := p.version - p.options.PreviousVersions
	candidates := append(p.versions, oldest-1)
	for version := max(first, p.version-maxCatchUp); version < p.version; version++ {
		candidates = append(candidates, version)
	}
	slices.Sort(candidates)
	for _, version := range slices.Compact(candidates) {
		if version > p.version || version > 0 && version < oldest && !p.options.KeepsVersions {
			if err := p.dir.fs.Remove(ctx, p.dir.versionFile(version)); err != nil {
				return err
			}
		}
	}
	return nil
}
