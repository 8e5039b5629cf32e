package flightsql

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/flightd/flightd/internal/arrowconv"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/engine"
)

// planned is a query that is pinned to its snapshots.
type planned struct {
	query        *engine.Query
	schema       []byte
	principal    *auth.Principal
	compression  string // as set when it was planned
	messageBytes string // likewise
	parts        int
	bytes        int64  // of the text and parameters that query holds
	release      func() // lets its snapshots expire; may be called again

	mu      sync.Mutex
	fetched map[int]bool // by part
}

var compressions = map[string]arrowconv.Compression{
	"": arrowconv.Uncompressed, "none": arrowconv.Uncompressed, "lz4": arrowconv.LZ4, "zstd": arrowconv.Zstd,
}

// result returns one part, which calls done once it has been sent. The fetching
// call's settings come before the query's.
func (p *planned) result(ctx context.Context, part int, done func()) (*result, error) {
	wanted := callSettings(ctx)
	limit, err := messageLimit(ctx, cmp.Or(wanted[engine.MessageSetting], p.messageBytes))
	if err != nil {
		done()
		return nil, err
	}
	name := cmp.Or(wanted[engine.CompressionSetting], p.compression)
	compression, ok := compressions[name]
	if !ok {
		done()
		return nil, engine.CheckSetting(engine.CompressionSetting, name)
	}
	return &result{schema: p.schema, run: p.query.Part(part, p.parts).Run, compression: compression, limit: limit, release: done}, nil
}

// Limits on the cache of planned queries. Clients never say that they are done with a
// ticket, so those fetched already are kept apart, where they cannot push out those that wait.
const (
	maxWaitingQueries = 8192
	maxFetchedQueries = 256
	maxPlannedBytes   = 128 << 20
)

// tickets caches the queries of the tickets that this server issued. A query keeps its
// snapshots until all its parts have been fetched.
type tickets struct{ waiting, fetched *registry[*planned] }

func newTickets(lifetime time.Duration) *tickets {
	user := func(p *planned) string { return p.principal.Name }
	t := &tickets{
		waiting: newRegistry[*planned](maxWaitingQueries, maxPlannedBytes, lifetime).sharedBy(user),
		fetched: newRegistry[*planned](maxFetchedQueries, maxPlannedBytes, lifetime).sharedBy(user),
	}
	t.waiting.onDrop = func(_ string, p *planned) { p.release() }
	return t
}

func (t *tickets) keep(id string, p *planned, lifetime time.Duration) {
	// The registry drops an idle entry only when it is next used, which may be never.
	release := p.release
	timer := time.AfterFunc(lifetime, release)
	p.release = func() {
		timer.Stop()
		release()
	}
	t.waiting.put(id, p, p.bytes)
}

func (t *tickets) find(id string) (*planned, bool) {
	if p, ok := t.waiting.get(id); ok {
		return p, true
	}
	return t.fetched.get(id)
}

func (t *tickets) noteFetched(id string, p *planned, part int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fetched == nil {
		p.fetched = map[int]bool{}
	}
	if p.fetched[part] = true; len(p.fetched) == p.parts {
		t.fetched.put(id, p, p.bytes)
		t.waiting.remove(id)
		p.release()
	}
}
