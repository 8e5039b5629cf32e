package engine

import "github.com/flightd/flightd/internal/sql"

// Keywords returns the words that a client must quote to use as names, sorted.
func Keywords() []string { return sql.Keywords() }
