package engine

import (
	"context"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/write"
)

// Steward makes the changes that other engines ask of the catalog, as SQL makes them.
// Its tables come from the catalog's TableToChange or Locate.
type Steward struct{ session *Session }

// Steward runs work as a statement that writes. what describes it in listings and the log.
func (s *Session) Steward(ctx context.Context, what string, work func(context.Context, Steward) error) error {
	request := describeStatement(what, nil, sql.Bound)
	request.Kind, request.Redact = "catalog", func() string { return what }
	return s.track(ctx, request, func(ctx context.Context, _ *activity.Statement) error {
		if err := s.engine.checkMayWrite(); err != nil {
			return err
		}
		ctx, release := s.engine.writer.Hold(ctx)
		defer release()
		return work(ctx, Steward{s})
	})
}

// Inspect runs work, which reads metadata, while no snapshot that it finds expires.
func (s *Session) Inspect(ctx context.Context, work func(context.Context) error) error {
	ctx, hold := s.engine.writer.HoldToRead(ctx)
	defer hold.Release()
	return work(ctx)
}

// StoredView returns a view, unless its text names what is hidden from the user.
func (s *Session) StoredView(ctx context.Context, c catalog.Catalog, database, name string) (*paimon.View, error) {
	return s.planner().In(c).StoredView(ctx, database, name)
}

// qualified names a table in the catalog of t.
func (st Steward) qualified(t *paimon.Table, database, name string) sql.Name {
	return sql.Name{{Name: st.session.Catalog().Of(t).Name()}, {Name: database}, {Name: name}}
}

// DropTable is DROP TABLE.
func (st Steward) DropTable(ctx context.Context, t *paimon.Table) error {
	return st.session.dropTable(ctx, &sql.DropTable{Name: st.qualified(t, t.Database, t.Name)})
}

// RenameTable is ALTER TABLE ... RENAME TO.
func (st Steward) RenameTable(ctx context.Context, t *paimon.Table, database, name string) error {
	return st.session.renameTable(ctx, &sql.AlterTable{Name: st.qualified(t, t.Database, t.Name), RenameTo: st.qualified(t, database, name)})
}

// Alter changes a schema, also into one that flightd cannot use itself.
func (st Steward) Alter(ctx context.Context, t *paimon.Table, change func(*paimon.Draft) error) error {
	return st.session.alterSchema(ctx, t, func(d *paimon.Draft) error {
		d.Foreign = true
		return change(d)
	})
}

// Commit publishes a snapshot, and reports false if another came first.
func (st Steward) Commit(ctx context.Context, t *paimon.Table, f write.Foreign) (bool, error) {
	return st.session.engine.writer.CommitForeign(ctx, t, f)
}

// Call runs a procedure on a table, with arguments by name.
func (st Steward) Call(ctx context.Context, t *paimon.Table, procedure string, args map[string]string) error {
	_, err := procedures[procedure].run(&call{Session: st.session, ctx: ctx, table: t, args: args})
	return err
}

// Rollback returns to the snapshot that find gives. If from is set, it must be the newest's id.
func (st Steward) Rollback(ctx context.Context, t *paimon.Table, from *int64, find func() (*paimon.Snapshot, error)) error {
	return st.session.engine.writer.Rewind(ctx, t, func() error {
		if from != nil {
			if latest, err := t.LatestSnapshot(ctx); err != nil {
				return err
			} else if latest == nil || latest.ID != *from {
				return fault.New(fault.Conflict, "table %s: snapshot %d is not the newest; nothing was rolled back", t, *from)
			}
		}
		target, err := find()
		if err != nil {
			return err
		}
		return t.Rollback(ctx, target)
	})
}

// ResetConsumer moves a streaming reader to a snapshot that is kept or, given nil, forgets it.
func (st Steward) ResetConsumer(ctx context.Context, t *paimon.Table, name string, next *int64) error {
	return st.session.engine.writer.ResetConsumer(ctx, t, name, next)
}
