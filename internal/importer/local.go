package importer

import (
	"context"
	"sync"

	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Local is a Destination in this process.
type Local struct{ *engine.Session }

// Query implements Destination.
func (l Local) Query(ctx context.Context, text string) (rows [][]types.Value, err error) {
	statement, err := l.Prepare(ctx, text)
	if err != nil {
		return nil, err
	}
	if statement.IsUpdate() {
		_, err := statement.Execute(ctx, nil)
		return nil, err
	}
	query, err := statement.Query(ctx, nil)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	keep := func(b *vector.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		for i := range b.Len {
			rows = append(rows, b.Row(i))
		}
		return nil
	}
	err = query.Run(ctx, func() vector.Sink { return keep })
	return rows, err
}
