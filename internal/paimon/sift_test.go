package paimon

import (
	"fmt"
	"testing"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
)

func TestSiftFiles(t *testing.T) {
	table, ctx := createTable(t, "v INT", ""), t.Context()
	table.Cache = cache.New(16 << 20)
	var added []*Entry
	for i := range 3 * leastSifted { // in several blocks
		e := entryOf(Add, fmt.Sprint("file ", i), 0)
		e.Bucket = int32(i % leastSifted)
		if i == 7 {
			e.Partition = EncodeRow(nil, nil)[:countSize]
		}
		added = append(added, e)
	}
	deletion := *added[7+leastSifted]
	deletion.Kind, deletion.TotalBuckets = Delete, 5
	manifests := []*Manifest{writeManifest(t, table, added...), writeManifest(t, table, &deletion)}
	equal(t, "whether to sift", []bool{table.ShouldSift(manifests[1:]), table.ShouldSift(manifests), table.ShouldSift(manifests)},
		[]bool{false, true, false})

	newSieve := func() *Sieve {
		return &Sieve{KeepsPartition: func(row []byte) bool { return len(row) > countSize }, KeepsFile: func(e *Entry) bool {
			hasNoStats := e.File.ValueStatsColumns != nil && e.File.WriteColumns == nil
			return hasNoStats && e.Bucket == 7 && e.TotalBuckets == 0
		}}
	}
	got, err := table.SiftFiles(ctx, manifests, newSieve)
	check(t, err)
	all, err := table.Entries(ctx, manifests[0])
	check(t, err)
	equal(t, "files", got, []*Entry{all[7+2*leastSifted]})

	manifests[0].Added++
	_, err = table.SiftFiles(ctx, manifests, newSieve)
	wantError(t, err, fault.Corrupt, "is damaged: it adds 3000 files")
}
