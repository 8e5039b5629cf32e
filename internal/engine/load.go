package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/planner"
	"github.com/flightd/flightd/scan"
)

// IfExists says what a Load does about a table that is there.
type IfExists int

// The choices.
const (
	Fail IfExists = iota
	Append
	Replace
)

// loadPieceBytes bounds the rows that are cast at once.
const loadPieceBytes = 8 << 20

// Load is a stream of rows for one table.
type Load struct {
	Catalog         string // empty for the current one
	Database, Table string
	Create          bool // a table that is missing
	IfExists        IfExists
	// Options are those of a table that the load makes, with 'primary-key' and
	// 'partition' for its keys.
	Options map[string]string
	Fields  []types.Field // their text is UTF-8
	Blobs   []string      // the columns of bytes, or of collections of them, that a new table is to keep as BLOBs, where it can
	// Outside holds the files that the rows' BLOBs refer to. Only the engine's own process can give it.
	Outside storage.FS
	// Rows passes every batch to a sink. If it fails, nothing is committed.
	Rows func(vector.Sink) error
}

// Load writes rows as one commit, and returns their number.
func (s *Session) Load(ctx context.Context, l Load) (rows int64, err error) {
	text, source := "INGEST INTO "+fullName(l.Catalog, l.Database, l.Table), l.Rows
	request := describeStatement(text, nil, sql.Bound)
	request.Kind = "ingest"
	err = s.track(ctx, request, func(ctx context.Context, running *activity.Statement) (err error) {
		l.Rows = func(sink vector.Sink) error { return source(counting(running, sink)) }
		rows, err = s.load(ctx, l)
		running.Rows.Store(rows)
		return err
	})
	return rows, err
}

func (s *Session) load(ctx context.Context, l Load) (rows int64, err error) {
	if err := s.engine.checkMayWrite(); err != nil {
		return 0, err
	}
	if l.Outside != nil {
		places := &blob.Places{}
		places.AddWarehouse(l.Outside)
		ctx = blob.WithPlaces(ctx, places)
	}
	l, end, err := s.joiningPieces(ctx, l)
	if err != nil {
		return 0, err
	}
	defer end()
	ctx, release := s.engine.writer.Hold(ctx)
	defer release()
	c := s.Catalog()
	if l.Catalog != "" {
		if c, err = c.In(l.Catalog); err != nil {
			return 0, err
		}
	}
	if !l.Create && l.IfExists == Append && len(l.Options) > 0 {
		return 0, fault.Invalidf("options describe a new table, which a load that only appends does not make")
	}
	if !l.Create || l.IfExists == Append {
		table, err := s.planner().In(c).Target(ctx, l.Database, l.Table)
		switch {
		case err == nil && l.IfExists == Append:
			return s.fill(ctx, table, l)
		case err != nil && (!l.Create || fault.KindOf(err) != fault.NotFound):
			return 0, err
		}
	}
	return s.loadNew(ctx, c, l)
}

func (s *Session) loadNew(ctx context.Context, c catalog.Catalog, l Load) (rows int64, err error) {
	def, err := l.definition()
	if err != nil {
		return 0, err
	}
	replace := l.IfExists == Replace
	err = s.withDraft(ctx, c, l.Database, l.Table, def, replace, func(draft *paimon.Table) error {
		if rows, err = s.fill(ctx, draft, l); err != nil {
			return err
		}
		err := s.install(ctx, draft, replace)
		if l.IfExists == Append && fault.KindOf(err) == fault.Exists {
			return s.appendDraft(ctx, draft)
		}
		return err
	})
	return rows, err
}

// appendDraft copies a draft's rows into the table that took its name first.
func (s *Session) appendDraft(ctx context.Context, draft *paimon.Table) error {
	table, err := s.planner().In(s.Catalog().Of(draft)).Target(ctx, draft.Database, draft.Name)
	if err != nil {
		return err
	}
	source, err := scan.Open(ctx, draft)
	if err != nil {
		return err
	}
	all, err := source.Plan(ctx, scan.Request{Columns: source.Fields(), Outputs: len(source.Fields())})
	if err != nil {
		return err
	}
	_, err = s.fill(ctx, table, Load{Fields: source.Fields(), Rows: func(sink vector.Sink) error {
		return all.Read(ctx, 1, func() ([]scan.Filter, vector.Sink) { return nil, sink })
	}})
	return err
}

func (s *Session) fill(ctx context.Context, table *paimon.Table, l Load) (int64, error) {
	fitter, err := s.newFitter(ctx, table, l.Fields)
	if err != nil {
		return 0, err
	}
	insert, err := s.engine.beginInsert(ctx, table)
	if err != nil {
		return 0, err
	}
	defer insert.Abort()
	err = l.Rows(inPieces(func(b *vector.Batch) error {
		fitted, err := fitter.Fit(b)
		if err != nil {
			return fmt.Errorf("table %s: %w", table, err)
		}
		return insert.Write(ctx, fitted)
	}))
	if err != nil {
		return 0, err
	}
	return insert.Commit(ctx)
}

func (s *Session) newFitter(ctx context.Context, table *paimon.Table, uploaded []types.Field) (*planner.Fitter, error) {
	fitter, err := s.planner().In(s.Catalog().Of(table)).NewFitter(ctx, uploaded, table.Schema)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", table, err)
	}
	return fitter, nil
}

// inPieces cuts a client's batches, which may have any size, to those that are cast at once.
func inPieces(sink vector.Sink) vector.Sink {
	return func(b *vector.Batch) error {
		for from := 0; from < b.Len; {
			piece := b.Slice(from, min(b.Len, from+vector.BatchRows))
			piece = piece.Slice(0, piece.Cut(0, loadPieceBytes))
			if err := sink(piece); err != nil {
				return err
			}
			from += piece.Len
		}
		return nil
	}
}

// definition describes a new table for the rows.
func (l Load) definition() (paimon.Definition, error) {
	def := paimon.Definition{Fields: slices.Clone(l.Fields), Options: l.Options}
	for i, f := range def.Fields {
		def.Fields[i].Type = f.Type.Replace(storedType)
	}
	if spelled, ok := l.Options[TypesOption]; ok {
		return withTypes(def, spelled)
	}
	return l.withBlobs(def)
}

// storedType makes STRING of what holds only NULLs, as a frame's empty column does.
func storedType(t *types.Type) *types.Type {
	if t.Kind == types.Null {
		return types.StringType
	}
	return t
}
