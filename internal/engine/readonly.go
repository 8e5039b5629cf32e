package engine

import (
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/sql"
)

// ReadOnly reports whether the engine refuses every write.
func (e *Engine) ReadOnly() bool { return e.readOnly }

// checkMayWrite comes before every statement that is not known to only read, and every load.
// Upkeep follows commits, so an engine that makes none does none.
func (e *Engine) checkMayWrite() error {
	if e.readOnly {
		return fault.New(fault.Denied, "the warehouse is opened with --read-only, so nothing can be written")
	}
	return nil
}

func onlyReads(tree sql.Statement) bool {
	switch tree.(type) {
	case *sql.Query, *sql.Explain, *sql.Show, *sql.ShowCreate, *sql.Describe, *sql.Use, *sql.Set, *sql.Reset:
		return true
	}
	return cancels(tree)
}
