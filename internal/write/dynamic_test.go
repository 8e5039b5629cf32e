package write

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
)

const counting = "merge-engine=aggregation fields.amount.aggregate-function=sum dynamic-bucket.target-row-num=10"

func counted(from, to int64) (rows []row) {
	for id := from; id < to; id++ {
		rows = append(rows, record(id, 0, 1, nil))
	}
	return rows
}

func (f *fixture) indexSizes() map[int32]int64 {
	sizes := map[int32]int64{}
	for _, index := range must(f.plain.IndexFiles(f.t.Context(), f.snapshot())) {
		sizes[index.Bucket] += index.Rows
	}
	return sizes
}

func TestBucketsFillInTurn(t *testing.T) {
	f := newFixture(t, merging("part id", counting))
	f.insert(roomy(), counted(0, 14)...)
	f.insert(roomy(), counted(8, 23)...)
	if got, want := f.indexSizes(), (map[int32]int64{0: 10, 1: 10, 2: 3}); !maps.Equal(got, want) {
		t.Errorf("the indexes hold %v keys, want %v", got, want)
	}
	before := f.snapshot().IndexManifest
	if f.insert(roomy(), counted(0, 23)...); f.snapshot().IndexManifest != before {
		t.Error("known keys changed the index")
	}
}

func TestFewKeysSpareALargeIndex(t *testing.T) {
	f := newFixture(t, merging("part id"))
	f.insert(roomy(), counted(0, smallIndex)...)
	f.insert(roomy(), counted(-2, 2)...)
	if got := f.indexSizes(); len(got) != 2 || got[1] != 2 {
		t.Errorf("the indexes hold %v keys, want the 2 new ones apart", got)
	}
}

// An insert has written its files when another process gives its keys other buckets.
func TestRowsFollowTheirKeysToOtherBuckets(t *testing.T) {
	f := newFixture(t, merging("part id", counting))
	slow := must(cramped().Begin(t.Context(), f.plain))
	for range 2 {
		must(0, slow.Write(t.Context(), f.batch(counted(0, 30)...)))
	}
	f.insert(roomy(), counted(15, 40)...)
	must(slow.Commit(t.Context()))
	want := counted(0, 40)
	for id, r := range want[:30] {
		r[atAmount] = int64(2 + id/15)
	}
	f.expect(want...)
	f.expectNoOrphans()
}

func TestKeysSurviveATruncationInTheIndex(t *testing.T) {
	f := newFixture(t, merging("part id", counting))
	f.insert(roomy(), counted(0, 30)...)
	slow := must(cramped().Begin(t.Context(), f.plain))
	must(0, slow.Write(t.Context(), f.batch(counted(25, 26)...)))
	truncation := must(roomy().Begin(t.Context(), f.plain))
	truncation.Overwrite(nil, false)
	must(truncation.Commit(t.Context()))
	must(slow.Commit(t.Context()))
	f.insert(roomy(), counted(25, 26)...)
	f.expect(record(25, 0, 2, nil))
}

func TestRacingProcessesKeepEachKeyInOneBucket(t *testing.T) {
	for _, key := range []string{"part id", "id"} {
		f := newFixture(t, merging(key, counting))
		const keys = 24
		var clients sync.WaitGroup
		for process := range uint64(2) {
			w := roomy()
			for client := range uint64(3) {
				clients.Go(func() {
					for ids := range slices.Chunk(rand.New(rand.NewPCG(process, client)).Perm(keys), 4) {
						var rows []row
						for _, id := range ids {
							rows = append(rows, record(int64(id), 0, 1, nil))
						}
						if err := f.tryInsert(w, f.plain, f.batch(rows...)); err != nil {
							t.Error(err)
						}
					}
				})
			}
		}
		clients.Wait()
		want := counted(0, keys)
		for _, r := range want {
			r[atAmount] = int64(6)
		}
		f.expect(want...)
	}
}

func TestSpilledCrossPartitionInsertYields(t *testing.T) {
	f := newFixture(t, merging("id"))
	slow := must(cramped().Begin(t.Context(), f.plain))
	must(0, slow.Write(t.Context(), f.batch(record(1, 0, 0, nil))))
	other := row{"b", int64(1), nil, nil, nil}
	f.insert(roomy(), other)
	if _, err := slow.Commit(t.Context()); fault.KindOf(err) != fault.Conflict {
		t.Errorf("got %v, want a conflict", err)
	}
	f.expect(other)
}

func TestBucketWithoutIndexIsRefused(t *testing.T) {
	f := newFixture(t, merging("part id"))
	f.insert(roomy(), counted(0, 1)...)
	f.commitForeign(func(s *paimon.Snapshot) { s.IndexManifest = "" })
	if err := f.writeKinds(nil, counted(0, 1)...); err == nil || !strings.Contains(err.Error(), "no hash index") {
		t.Errorf("got %v", err)
	}
}
