package engine

import (
	"strings"
	"time"

	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/planner"
)

const (
	cancelProcedure = "cancel_query"
	maxListedText   = 16 << 10
)

// oversees reports whether a statement lists or cancels statements.
func oversees(tree sql.Statement) bool {
	if query, ok := tree.(*sql.Query); ok {
		if body, ok := query.Body.(*sql.Select); ok {
			if table, ok := body.From.(*sql.Table); ok && len(table.Name) > 1 {
				return planner.IsQueriesTable(table.Name[len(table.Name)-2].Name, table.Name[len(table.Name)-1].Name)
			}
		}
	}
	return cancels(tree)
}

func cancels(tree sql.Statement) bool {
	call, ok := tree.(*sql.CallProcedure)
	return ok && strings.EqualFold(call.Name[len(call.Name)-1].Name, cancelProcedure)
}

func (c *call) cancelQuery() (int64, error) {
	id := c.positive("id")
	if c.err != nil {
		return 0, c.err
	}
	return 1, c.engine.activity.Cancel(c.Principal(), id)
}

// AppendQueries adds a row of sys.queries for each statement that the user may see.
func (s *Session) AppendQueries(out *vector.Batch) {
	for _, q := range s.engine.activity.List(s.Principal()) {
		text := strings.ToValidUTF8(q.Text[:min(len(q.Text), maxListedText)], "")
		out.AppendValues(
			q.ID, q.User, q.Client, q.Kind, q.State, q.Started.UnixMicro(), time.Since(q.Started).Milliseconds(),
			q.Rows, q.Memory, text,
		)
	}
}
