package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/sql"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// TestQueries runs the files whose answers are DuckDB's. testdata/answers.py
// writes them; do not use -rewrite on these.
func TestQueries(t *testing.T) { runFiles(t, "testdata/queries") }

// TestStatements runs the files about plans, errors, types and Paimon's statements.
func TestStatements(t *testing.T) { runFiles(t, "testdata/statements") }

// runFiles gives each file an empty warehouse, and knows these commands:
//
//	setup            statements that must succeed
//	run [rowsort]    statements, and the rows, count or error of each
//	prepare          statements, and the columns and parameters of each
//
// A last line "params: <query>" gives run's statements that query's rows.
func runFiles(t *testing.T, dir string) {
	datadriven.Walk(t, dir, func(t *testing.T, path string) {
		c := newClient(t)
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			script, paramQuery, hasParams := strings.Cut(d.Input, "\nparams: ")
			var params *vector.Batch
			statements, err := sql.Split(script)
			if hasParams && err == nil {
				params, err = collect(t.Context(), c.mustPlan(paramQuery))
			}
			if err != nil {
				d.Fatalf(t, "%v", err)
			}
			var out []string
			for _, text := range statements {
				lines, err := c.command(d, strings.TrimSpace(text), params)
				if err != nil {
					lines = []string{fmt.Sprintf("%s: %v", kindNames[fault.KindOf(err)], err)}
				}
				out = append(out, lines...)
			}
			return strings.Join(out, "\n")
		})
	})
}

var kindNames = map[fault.Kind]string{
	fault.Internal: "internal", fault.Invalid: "invalid", fault.NotFound: "not found", fault.Exists: "exists",
	fault.Unsupported: "unsupported", fault.Limit: "limit", fault.Conflict: "conflict", fault.Corrupt: "corrupt",
}

func (c client) command(d *datadriven.TestData, text string, params *vector.Batch) ([]string, error) {
	st, err := c.Prepare(c.t.Context(), text)
	switch {
	case err != nil:
		return nil, err
	case d.Cmd == "prepare":
		return []string{signature(st)}, nil
	case d.Cmd == "setup":
		_, err := st.Execute(c.t.Context(), params)
		return nil, err
	case d.Cmd != "run":
		return nil, fmt.Errorf("unknown command %q", d.Cmd)
	case st.IsUpdate():
		rows, err := st.Execute(c.t.Context(), params)
		return []string{fmt.Sprint("ok ", rows)}, err
	}
	q, err := st.Query(c.t.Context(), params)
	if err != nil {
		return nil, err
	}
	b, err := collect(c.t.Context(), q)
	lines := formatRows(b)
	if d.HasArg("rowsort") {
		slices.Sort(lines)
	}
	return lines, err
}

func formatRows(b *vector.Batch) []string {
	if b.Len == 0 {
		return []string{"no rows"}
	}
	var lines []string
	for _, row := range rowsOf(b) {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = types.Format(b.Columns[i].Type, value)
		}
		lines = append(lines, strings.Join(cells, " | "))
	}
	return lines
}

func signature(st *engine.Statement) string {
	var params, columns []string
	for _, t := range st.Params() {
		params = append(params, t.String())
	}
	for _, c := range st.Columns() {
		text := c.Name + " " + c.Type.String()
		if c.Table != "" {
			text += " of " + c.Database + "." + c.Table
		}
		columns = append(columns, text)
	}
	return fmt.Sprintf("(%s) -> (%s)", strings.Join(params, ", "), strings.Join(columns, ", "))
}
