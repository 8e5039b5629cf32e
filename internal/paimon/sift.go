package paimon

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/flightd/flightd/internal/cache"
	container "github.com/flightd/flightd/internal/datafile/avro"
	"github.com/flightd/flightd/internal/datafile/orc"
	"github.com/flightd/flightd/internal/parallel"
)

// leastSifted entries take a few milliseconds to decode whole.
const leastSifted = 1000

// A Sieve says which files may be wanted. It must keep no part of what it is shown.
type Sieve struct {
	// KeepsPartition spares decoding an outline. It is nil if it would keep all.
	KeepsPartition func(row []byte) bool
	// KeepsFile sees only an entry's outline, which has no null counts.
	KeepsFile func(outline *Entry) bool
}

// AreSiftable reports whether manifests hold so many entries that sifting pays.
func AreSiftable(manifests []*Manifest) bool {
	var all int64
	for _, m := range manifests {
		all += m.Added + m.Deleted
	}
	return all >= leastSifted
}

// ShouldSift reports whether manifests hold many entries, most of them in files that
// nobody has asked for before, and notes that somebody has. So, like pages, they are
// decoded whole and cached from their second reading on.
func (t *Table) ShouldSift(manifests []*Manifest) bool {
	if !AreSiftable(manifests) {
		return false
	}
	var all, unseen int64
	for _, m := range manifests {
		all += m.Added + m.Deleted
		key := cache.Key{Kind: manifestKind, File: t.manifestPath(m.Name), Part: m.Size}
		if _, isCached := cache.Get[[]*Entry](t.Cache, key); isCached {
			continue
		}
		key.Kind = "seen manifest"
		if _, isSeen := cache.Get[bool](t.Cache, key); !isSeen {
			t.Cache.Put(key, true, 0)
			unseen += m.Added + m.Deleted
		}
	}
	return 2*unseen > all
}

// SiftFiles returns those of LiveFiles that a sieve keeps, and perhaps others. The rest
// are never decoded whole, and take no memory. No sieve is used by two goroutines at once.
func (t *Table) SiftFiles(ctx context.Context, manifests []*Manifest, newSieve func() *Sieve) ([]*Entry, error) {
	sieves := &sync.Pool{New: func() any { return newSieve() }}
	lists, err := parallel.Map(ctx, t.concurrentReads(), manifests, func(ctx context.Context, m *Manifest) ([]*Entry, error) {
		if err := checkFileName(m.Name); err != nil {
			return nil, t.wrap(err)
		}
		data, err := t.readManifestFile(ctx, m.Name, m.Size)
		if err != nil {
			return nil, t.wrap(err)
		}
		if bytes.HasPrefix(data, []byte(orc.Magic)) {
			return t.Entries(ctx, m)
		}
		entries, err := siftManifest(m, data, sieves)
		if err != nil {
			return nil, t.wrap(damaged(t.manifestPath(m.Name), err))
		}
		return entries, nil
	})
	if err != nil {
		return nil, err
	}
	live, err := replay(slices.Concat(lists...))
	return live, t.wrap(err)
}

// siftManifest keeps every deletion, since one need not repeat its addition's statistics.
func siftManifest(m *Manifest, data []byte, sieves *sync.Pool) ([]*Entry, error) {
	var dropped atomic.Int64
	records, _, err := entryFormat.decodeBlocks(data, func(layout *avroLayout, block []byte, count int64) ([]*entryRecord, error) {
		sieve := sieves.Get().(*Sieve)
		defer sieves.Put(sieve)
		kept, err := sieve.siftBlock(layout, block, count)
		dropped.Add(count - int64(len(kept)))
		return kept, err
	})
	entries := make([]*Entry, len(records))
	for i := 0; i < len(records) && err == nil; i++ {
		entries[i], err = records[i].unwrap()
	}
	if err != nil {
		return nil, err
	}
	added, deleted := countKinds(entries)
	return entries, m.checkCounts(added+dropped.Load(), deleted)
}

func newHeadPeeker(schema []byte) *container.Peeker {
	return container.NewPeeker(schema, "_VERSION", "_KIND", "_PARTITION")
}

func isAddition(version, kind int64) bool { return version == manifestVersion && kind == int64(Add) }

func (s *Sieve) siftBlock(layout *avroLayout, block []byte, count int64) (kept []*entryRecord, _ error) {
	var heads *container.Peeker
	if s.KeepsPartition != nil {
		heads = layout.heads()
	}
	var head [3]container.Peeked
	var o outline
	var e Entry
	keeps := func() (isKept bool, rest []byte, err error) {
		if heads != nil {
			rest, err = heads.Peek(block, head[:])
			if err != nil || isAddition(head[0].Number, head[1].Number) && !s.KeepsPartition(head[2].Bytes) {
				return false, rest, err
			}
		}
		o = outline{}
		if rest, err = decodeRecord(layout.Schema, block, &o); err != nil {
			return false, nil, err
		}
		o.fill(&e)
		return !isAddition(o.Version, o.Kind) || s.KeepsFile(&e), rest, nil
	}
	for range count {
		isKept, rest, err := keeps()
		if isKept {
			kept = append(kept, new(entryRecord))
			_, err = decodeRecord(layout.Schema, bytes.Clone(block[:len(block)-len(rest)]), kept[len(kept)-1])
		}
		if err != nil {
			return nil, err
		}
		block = rest
	}
	return kept, checkBlockEnd(block)
}

// outline is the part of an entry that prunes, less the null counts, which take most of
// the time to decode. Pointers to lists keep the decoder off its reflective path.
type outline struct {
	Version      int64  `avro:"_VERSION"`
	Kind         int64  `avro:"_KIND"`
	Partition    []byte `avro:"_PARTITION"`
	Bucket       int32  `avro:"_BUCKET"`
	TotalBuckets int32  `avro:"_TOTAL_BUCKETS"`
	File         struct {
		Name              string    `avro:"_FILE_NAME"`
		KeyStats          bounds    `avro:"_KEY_STATS"`
		ValueStats        bounds    `avro:"_VALUE_STATS"`
		SchemaID          int64     `avro:"_SCHEMA_ID"`
		ValueStatsColumns *[]string `avro:"_VALUE_STATS_COLS"`
		WriteColumns      *[]string `avro:"_WRITE_COLS"`
	} `avro:"_FILE"`
}

type bounds struct {
	Min []byte `avro:"_MIN_VALUES"`
	Max []byte `avro:"_MAX_VALUES"`
}

func (o *outline) fill(e *Entry) {
	e.Partition, e.Bucket, e.TotalBuckets = o.Partition, o.Bucket, o.TotalBuckets
	from, to := &o.File, &e.File
	to.Name, to.SchemaID = from.Name, from.SchemaID
	to.KeyStats.Min, to.KeyStats.Max = from.KeyStats.Min, from.KeyStats.Max
	to.ValueStats.Min, to.ValueStats.Max = from.ValueStats.Min, from.ValueStats.Max
	to.ValueStatsColumns, to.WriteColumns = columnNames(from.ValueStatsColumns), columnNames(from.WriteColumns)
}

// columnNames keeps "none", which is empty, apart from "all", which is nil.
func columnNames(names *[]string) []string {
	switch {
	case names == nil:
		return nil
	case *names == nil:
		return []string{}
	}
	return *names
}
