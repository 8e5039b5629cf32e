package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/web"
)

// A result stops at either cap, since the page holds all of it. A followed table's does not.
const (
	maxRows        = 100_000
	maxResultBytes = 64 << 20
)

const (
	maxRowBytes = 16 << 20
	lineBytes   = 256 << 10 // after which a run of rows is sent
)

var errCapped = fmt.Errorf("the console shows no more rows: %w", context.Canceled)

// state is what a page's statements share.
type state struct {
	Catalog  string            `json:"catalog"`
	Database string            `json:"database"`
	Settings map[string]string `json:"settings"`
}

func stateOf(s *engine.Session) state { return state{s.Catalog().Name(), s.Database(), s.Options()} }

func (st state) restore(s *engine.Session) error {
	if st.Catalog != "" {
		if err := s.UseCatalog(st.Catalog); err != nil {
			return err
		}
	}
	if st.Database != "" {
		s.StayIn(st.Database)
	}
	for key, value := range st.Settings {
		if err := s.Set(key, value); err != nil {
			return err
		}
	}
	return nil
}

type queryRequest struct {
	SQL   string
	ID    string // of the page's choice, by which it cancels
	State state
}

// ending is a response's last line. A response without one was cut off.
type ending struct {
	Done     bool    `json:"done"`
	Error    string  `json:"error,omitempty"`
	Affected *int64  `json:"affected,omitempty"`
	Capped   bool    `json:"capped,omitempty"`
	Seconds  float64 `json:"seconds"`
	State    state   `json:"state"`
}

// query runs one statement, and answers in lines of JSON: its columns, runs of rows, and an ending.
func (c *console) query(w http.ResponseWriter, r *http.Request) {
	var request queryRequest
	who, err := c.callerOf(r)
	if err == nil {
		err = decode(r, &request)
	}
	if err != nil {
		web.Fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	ctx, out, release := c.Delivery.Stream(w, r)
	defer release()
	if request.ID != "" {
		activity.ClientOf(ctx).Ticket = []byte(ticket(request.ID))
	}
	ctx = engine.WithFollowing(ctx, engine.Following{Rights: func() (*auth.Principal, error) { return c.rights(r, who.session) }})
	session, started, end := c.Engine.NewSession(who.user), time.Now(), ending{Done: true}
	if err = request.State.restore(session); err == nil {
		err = run(ctx, session, request.SQL, &result{out: out, link: c.linker(who.session)}, &end)
	}
	if err != nil {
		end.Error = err.Error()
	}
	end.Seconds, end.State = time.Since(started).Seconds(), stateOf(session)
	_ = sendLine(r.Context(), out, end) // it fails only if the client has gone
}

func sendLine(ctx context.Context, out *web.Stream, value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return out.Send(ctx, append(line, '\n'))
}

func run(ctx context.Context, session *engine.Session, text string, rows *result, end *ending) (err error) {
	defer fault.Recover(&err)
	statement, err := session.PrepareToRun(ctx, text)
	if err != nil {
		return err
	}
	if statement.IsUpdate() {
		affected, err := statement.Execute(ctx, nil)
		end.Affected = &affected
		return err
	}
	query, err := statement.Query(ctx, nil)
	if err != nil {
		return err
	}
	defer query.Close()
	query.KeepBlobReferences()
	rows.follows = query.Follows()
	if err := sendLine(ctx, rows.out, map[string]any{"columns": describe(query.Columns()), "follows": rows.follows}); err != nil {
		return err
	}
	err = query.Run(ctx, func() vector.Sink { return func(b *vector.Batch) error { return rows.send(ctx, b) } })
	if end.Capped = rows.capped && errors.Is(err, context.Canceled); end.Capped {
		return nil
	}
	return err
}

type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Kind string `json:"kind"`
}

func describe(columns []engine.Column) (described []column) {
	for _, c := range columns {
		described = append(described, column{c.Name, c.Type.Name(), kindOf(c.Type)})
	}
	return described
}

// kindOf says how the page treats a type's values.
func kindOf(t *types.Type) string {
	switch {
	case t.IsNumeric():
		return "number"
	case t.Kind == types.Boolean:
		return "boolean"
	case t.Kind == types.Date || t.Kind == types.Time || t.IsTimestamp():
		return "time"
	case t.Kind == types.Blob:
		return "blob"
	case t.IsNested():
		return "nested"
	}
	return "text"
}

// result sends the rows of all of a query's workers.
type result struct {
	out     *web.Stream
	link    linker
	follows bool

	mu          sync.Mutex
	line        []byte
	rows, bytes int
	capped      bool
}

func (r *result) send(ctx context.Context, b *vector.Batch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	cells := cells{link: r.link}
	for row := 0; row < b.Len && !r.capped; {
		line, first := append(r.line[:0], `{"rows":[`...), row
		for ; row < b.Len && len(line) < lineBytes; row++ {
			if b.Size(row, row+1) > maxRowBytes {
				return fault.New(fault.Limit, "a row is larger than the %d MiB that the console shows; select less of it", maxRowBytes>>20)
			}
			if r.capped = !r.follows && (r.rows == maxRows || r.bytes+len(line) > maxResultBytes); r.capped {
				break
			}
			line = cells.appendRow(appendComma(line, row-first), b, row)
			r.rows++
		}
		if cells.err != nil {
			return cells.err
		}
		r.line = append(line, "]}\n"...)
		r.bytes += len(r.line)
		if err := r.out.Send(ctx, r.line); err != nil {
			return err
		}
	}
	if r.capped {
		return errCapped
	}
	return nil
}

func ticket(id string) string { return "console " + id }

// cancel leaves the statement's response open, so that the page learns whether a change was committed.
func (c *console) cancel(r *http.Request, who caller) (any, error) {
	var request struct{ ID string }
	if err := decode(r, &request); err != nil {
		return nil, err
	}
	return map[string]bool{"found": c.Engine.Activity().CancelTickets(who.user, map[string]bool{ticket(request.ID): true})}, nil
}
