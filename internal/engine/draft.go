package engine

import (
	"context"
	"log/slog"
	"maps"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

// withDraft gives work a new table that no one else sees, and deletes it afterwards
// unless work has installed it.
func (s *Session) withDraft(ctx context.Context, c catalog.Catalog, database, name string, def paimon.Definition, replace bool,
	work func(*paimon.Table) error) error {
	draft, err := c.DraftTable(ctx, database, name, maintained(def), replace)
	if err != nil {
		return err
	}
	draft.Options = maps.Clone(draft.Options)
	delete(draft.Options, paimon.UpkeepOption) // background work must not follow it to a place that it leaves
	defer func() {
		ctx := context.WithoutCancel(ctx)
		err := s.engine.writer.Exclusively(ctx, draft, func() error { return c.DropTable(ctx, draft) })
		if unlessMissing(true, err) != nil {
			slog.Warn("the files of an unfinished table stay", "directory", draft.Dir, "error", err)
		}
	}()
	return work(draft)
}

// install gives a draft its name. If that is taken it replaces the table
// there, or else fails with fault.Exists.
func (s *Session) install(ctx context.Context, draft *paimon.Table, replace bool) error {
	c := s.Catalog().Of(draft)
	return s.engine.writer.Exclusively(ctx, draft, func() error {
		err := c.RenameTable(ctx, draft, draft.Database, draft.Name)
		if !replace || fault.KindOf(err) != fault.Exists {
			return err
		}
		old, err := c.Locate(ctx, draft.Database, draft.Name)
		if err != nil {
			return err
		}
		return s.engine.writer.Exclusively(ctx, old, func() error { return c.ReplaceTable(ctx, old, draft) })
	})
}
