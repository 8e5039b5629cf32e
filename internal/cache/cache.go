// Package cache holds the one cache of what was decoded from files: manifests,
// footers, pages and merge masks.
//
// Only what never changes may be cached, under a key that names immutable
// files: never a snapshot or schema id, which a recreated table reuses. Entries
// are shared between statements and are read-only. The policy (W-TinyLFU)
// admits by frequency, so one large scan does not flush it.
package cache

import (
	"math"
	"unique"

	"github.com/maypok86/otter/v2"
	"github.com/maypok86/otter/v2/stats"
)

// Key names an entry.
type Key struct {
	Kind string // what was decoded, such as "footer"
	File string
	Part int64 // an offset or another number within the file

	space unique.Handle[string]
}

type entry struct {
	value any
	size  int64
}

// Cache is bounded in bytes. The nil *Cache holds nothing.
type Cache struct {
	entries *otter.Cache[Key, entry]
	space   unique.Handle[string]
}

// Within returns a view that shares c's room, but whose keys are apart from those of other
// names. Paths are relative, so each file system needs a name of its own.
func (c *Cache) Within(name string) *Cache {
	if c == nil {
		return nil
	}
	return &Cache{entries: c.entries, space: unique.Make(name)}
}

// New returns a cache of size bytes, or nil for size 0.
func New(size int64) *Cache {
	if size <= 0 {
		return nil
	}
	const overhead = 192
	return &Cache{entries: otter.Must(&otter.Options[Key, entry]{
		MaximumWeight: uint64(size),
		StatsRecorder: stats.NewCounter(),
		Weigher: func(k Key, e entry) uint32 {
			return uint32(min(e.size+int64(len(k.File))+overhead, math.MaxUint32))
		},
	})}
}

// Usage is what a cache holds, and how often it has been asked.
type Usage struct{ Bytes, Hits, Misses int64 }

// Usage returns the figures of this moment.
func (c *Cache) Usage() Usage {
	if c == nil {
		return Usage{}
	}
	counts := c.entries.Stats()
	return Usage{int64(c.entries.WeightedSize()), int64(counts.Hits), int64(counts.Misses)}
}

// Get returns the entry under key, if there is one.
func Get[T any](c *Cache, key Key) (value T, ok bool) {
	if c == nil {
		return value, false
	}
	key.space = c.space
	e, ok := c.entries.GetIfPresent(key)
	if !ok {
		return value, false
	}
	return e.value.(T), true
}

// Put offers the cache a value that takes size bytes.
func (c *Cache) Put(key Key, value any, size int64) {
	if c != nil {
		key.space = c.space
		c.entries.Set(key, entry{value, size})
	}
}

// Load returns the entry under key, or else makes it and offers it to the cache.
func Load[T any](c *Cache, key Key, load func() (value T, size int64, err error)) (T, error) {
	if value, ok := Get[T](c, key); ok {
		return value, nil
	}
	value, size, err := load()
	if err == nil {
		c.Put(key, value, size)
	}
	return value, err
}
