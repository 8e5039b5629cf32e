package shell

import (
	"context"
	"time"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// lookupTime is the longest that a key waits for names.
const lookupTime = 2 * time.Second

const placeQuery = "SELECT current_database()"

// names remembers the answers to the shell's own queries.
type names map[string][]string

// forget drops what may have changed by the time that a statement has run, through it or through another client.
func (n *names) forget(verb string) {
	place, known := (*n)[placeQuery]
	if *n = nil; known && verb != "USE" {
		*n = names{placeQuery: place}
	}
}

// lookUp returns the first column of a query, or nothing if it fails: a guessed name is often no table's.
func (s *Shell) lookUp(ctx context.Context, query string) []string {
	if found, ok := s.names[query]; ok {
		return found
	}
	var found firstColumn
	if s.run(ctx, query, &found) != nil {
		return nil
	}
	if s.names == nil {
		s.names = names{}
	}
	s.names[query] = found
	return found
}

type firstColumn []string

func (*firstColumn) WantsPreviews() bool { return true }

func (*firstColumn) Updated(int64) {}

func (*firstColumn) Begin([]types.Field, bool) error { return nil }

func (c *firstColumn) Write(b *vector.Batch) error {
	for i := range b.Len {
		if name, ok := b.Row(i)[0].(string); ok {
			*c = append(*c, name)
		}
	}
	return nil
}
