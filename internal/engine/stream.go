package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/write"
)

// Stream is a client's long run of commits to one table. Each is a statement of its own, so
// between them the stream holds nothing, and each finds the table and the grants as they are then.
type Stream struct {
	Catalog         string // empty for the current one
	Database, Table string
	// Session returns the client's session, with the grants that it has at the moment.
	Session func() (*Session, error)

	series *write.Series // nil without a writer id
	ended  chan struct{} // is closed when the newest call of Commit returns
}

// Open checks that the table can be written. It returns the last number applied under a
// writer id, if one is given, or write.NoNumber.
func (st *Stream) Open(ctx context.Context, writer string) (applied int64, err error) {
	err = st.run(ctx, "opening", func(ctx context.Context, s *Session, t *paimon.Table, _ *activity.Statement) (err error) {
		if err = t.CheckWritable(); err == nil && writer != "" {
			st.series, err = s.engine.writer.OpenSeries(ctx, t, s.Principal().Name, writer)
		}
		return err
	})
	if err != nil || st.series == nil {
		return write.NoNumber, err
	}
	return st.series.Applied(), nil
}

// Commit makes one snapshot of the batches that rows passes to a sink. rows returns the number
// that they lead up to. One call may take rows while the one before it commits, but its rows must not
// return until that call has.
func (st *Stream) Commit(ctx context.Context, fields []types.Field, rows func(vector.Sink) (int64, error)) (made write.Outcome, err error) {
	preceding, ended := st.ended, make(chan struct{})
	st.ended = ended
	defer close(ended)
	err = st.run(ctx, "", func(ctx context.Context, s *Session, t *paimon.Table, running *activity.Statement) error {
		changes, err := newChangeColumns(fields, t.Schema)
		if err != nil {
			return fmt.Errorf("table %s: %w", t, err)
		}
		fitter, err := s.newFitter(ctx, t, changes.fields)
		if err != nil {
			return err
		}
		insert, err := s.engine.writer.Begin(ctx, t)
		if err != nil {
			return err
		}
		defer insert.Abort()
		insert.After(preceding)
		last, err := rows(counting(running, inPieces(func(b *vector.Batch) error {
			values, kinds, err := changes.split(b)
			if err == nil {
				values, err = fitter.Fit(values)
			}
			if err != nil {
				return fmt.Errorf("table %s: %w", t, err)
			}
			return insert.WriteKinds(ctx, values, kinds)
		})))
		if err != nil {
			return err
		}
		if err := st.checkGrants(ctx, s); err != nil {
			return err
		}
		made, err = insert.CommitOwn(ctx, st.series, last)
		running.Rows.Store(made.Rows)
		return err
	})
	return made, err
}

func (st *Stream) run(ctx context.Context, step string, work func(context.Context, *Session, *paimon.Table, *activity.Statement) error) error {
	s, err := st.Session()
	if err != nil {
		return err
	}
	request := describeStatement("STREAM INTO "+fullName(st.Catalog, st.Database, st.Table), nil, sql.Bound)
	request.Kind, request.Step = "ingest", step
	return s.track(ctx, request, func(ctx context.Context, running *activity.Statement) error {
		ctx, release := s.engine.writer.Hold(ctx)
		defer release()
		t, err := st.target(ctx, s)
		if err != nil {
			return err
		}
		return work(ctx, s, t, running)
	})
}

func (st *Stream) target(ctx context.Context, s *Session) (t *paimon.Table, err error) {
	if err := s.engine.checkMayWrite(); err != nil {
		return nil, err
	}
	c := s.Catalog()
	if st.Catalog != "" {
		if c, err = c.In(st.Catalog); err != nil {
			return nil, err
		}
	}
	if t, err = s.planner().In(c).Target(ctx, st.Database, st.Table); err == nil && t.Options.IsFormatTable() {
		return nil, fmt.Errorf("table %s: %w", t, fault.Unsupportedf("streaming into a format table, which has no snapshots,"))
	}
	return t, err
}

// checkGrants comes before a commit, whose first rows may be old.
func (st *Stream) checkGrants(ctx context.Context, began *Session) error {
	now, err := st.Session()
	if err == nil && !now.Principal().Equal(began.Principal()) {
		_, err = st.target(ctx, now)
	}
	return err
}

// changeColumns tells a stream's values from the columns that describe them.
type changeColumns struct {
	fields    []types.Field // of the values
	positions []int
	kindAt    int // or -1
	kinds     []byte
}

// What paimon_follow adds to rows. A stream drops the snapshot's id, unless the table has such a column.
const (
	RowKindColumn    = "_ROW_KIND"
	SnapshotIDColumn = "_SNAPSHOT_ID"
	CommitKind       = "COMMIT"
)

func newChangeColumns(uploaded []types.Field, schema *paimon.Schema) (*changeColumns, error) {
	c := &changeColumns{kindAt: -1}
	for at, f := range uploaded {
		switch {
		case f.Name == RowKindColumn && (c.kindAt >= 0 || !f.Type.IsText()):
			return nil, fault.Invalidf("%s must be one column of strings", RowKindColumn)
		case f.Name == RowKindColumn:
			c.kindAt = at
		case f.Name != SnapshotIDColumn || slices.Contains(types.Names(schema.Fields), f.Name):
			c.fields, c.positions = append(c.fields, f), append(c.positions, at)
		}
	}
	if len(c.fields) == 0 {
		return nil, fault.Invalidf("the stream has none of the table's columns")
	}
	return c, nil
}

// split lends b's values and, if it has them, their kinds.
func (c *changeColumns) split(b *vector.Batch) (values *vector.Batch, kinds []byte, err error) {
	values = &vector.Batch{Len: b.Len}
	for _, at := range c.positions {
		values.Columns = append(values.Columns, b.Columns[at])
	}
	if c.kindAt < 0 {
		return values, nil, nil
	}
	names, kinds := b.Columns[c.kindAt], vector.Resize(&c.kinds, b.Len)
	for row := range kinds {
		ok := !names.IsNull(row)
		if ok {
			kinds[row], ok = write.ParseKind(names.Bytes(row))
		}
		if !ok {
			return nil, nil, fault.Invalidf(`%s must be +I, -U, +U or -D; %s needs "followed": true`, RowKindColumn, CommitKind)
		}
	}
	return values, kinds, nil
}
