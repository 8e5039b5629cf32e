package paimon

import (
	"bytes"
	"compress/flate"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
)

func entryOf(kind EntryKind, name string, level int32) *Entry {
	return &Entry{Kind: kind, File: DataFile{Name: name, Level: level, Rows: 1}}
}

func writeManifest(t testing.TB, table *Table, entries ...*Entry) *Manifest {
	t.Helper()
	m, err := table.WriteManifest(t.Context(), entries)
	check(t, err)
	return m
}

func TestManifestKeepsEveryField(t *testing.T) {
	table, ctx := createTable(t, "v INT; p STRING", "partition=p"), t.Context()
	fields := table.Schema.PartitionFields()
	row := func(v types.Value) []byte { return EncodeRow(fields, []types.Value{v}) }
	stats := Stats{row("a"), row("b"), []*int64{nil, new(int64(3))}}
	long := strings.Repeat("z", 200)
	full := &Entry{Add, row(long), 3, 4, DataFile{
		"f", 1, 10, row("k"), row("l"), stats, stats, 5, 6, 7, 2, []string{"f.index"}, new(int64(8)), new(int64(9)),
		[]byte("index"), new(int32(1)), []string{}, "file:/x", new(int64(100)), []string{"v"}, []int64{11},
	}}
	sparse := &Entry{Kind: Delete, Partition: row(nil), Bucket: 1, File: DataFile{Rows: 5, FirstRowID: new(int64(20))}}
	m := writeManifest(t, table, full, sparse)
	got, err := table.Entries(ctx, m)
	check(t, err)
	equal(t, "full entry", got[0], full)
	equal(t, "filled in", []any{got[1].File.MinKey, got[1].File.ValueStatsColumns, got[1].File.WriteColumns},
		[]any{make([]byte, 12), []string{}, []string(nil)})
	equal(t, "summary", fmt.Sprint(m.Added, m.Deleted, m.SchemaID, *m.MinBucket, *m.MaxBucket, *m.MinLevel, *m.MaxLevel,
		*m.MinRowID, *m.MaxRowID), "1 1 7 1 3 0 2 20 109")
	bounds, err := m.PartitionStats.Decode(fields, -1)
	check(t, err)
	equal(t, "partitions", bounds, []predicate.Stats{{Min: long, Max: long}})

	s := new(Snapshot)
	s.BaseManifestList, s.BaseManifestListSize, err = table.WriteManifestList(ctx, nil)
	check(t, err)
	s.DeltaManifestList, s.DeltaManifestListSize, err = table.WriteManifestList(ctx, []*Manifest{m})
	check(t, err)
	listed, err := table.Manifests(ctx, s)
	check(t, err)
	equal(t, "list", listed, []*Manifest{m})
}

func TestLiveFiles(t *testing.T) {
	table, ctx := createTable(t, "v INT", ""), t.Context()
	faulty := storagetest.Wrap(table.FS)
	table.FS, table.Cache = faulty, cache.New(1<<20)
	manifests := []*Manifest{
		writeManifest(t, table, entryOf(Add, "a", 0), entryOf(Add, "b", 0), entryOf(Add, "c", 0)),
		writeManifest(t, table, entryOf(Add, "a", 5), entryOf(Delete, "a", 0)),
		writeManifest(t, table, entryOf(Delete, "b", 0), entryOf(Delete, "pruned", 0), entryOf(Add, "d", 0)),
	}
	for _, reads := range []int{6, 0} {
		faulty.Intercept(nil)
		live, err := table.LiveFiles(ctx, manifests)
		check(t, err)
		var got []string
		for _, e := range live {
			got = append(got, fmt.Sprint(e.File.Name, e.File.Level))
		}
		equal(t, "live", got, []string{"c0", "a5", "d0"})
		equal(t, "storage operations", len(faulty.Ops()), reads)
	}
	_, err := table.LiveFiles(ctx, []*Manifest{manifests[0], manifests[0]})
	wantError(t, err, fault.Corrupt, "adds a twice")
}

// Paimon 0.9 puts every record in a union with null, and stops at _SCHEMA_ID.
const oldListSchema = `["null", {"type": "record", "name": "record", "fields": [
	{"name": "_VERSION", "type": "int"}, {"name": "_FILE_NAME", "type": "string"}, {"name": "_FILE_SIZE", "type": "long"},
	{"name": "_NUM_ADDED_FILES", "type": "long"}, {"name": "_NUM_DELETED_FILES", "type": "long"},
	{"name": "_PARTITION_STATS", "type": ["null", {"type": "record", "name": "stats", "fields": [
		{"name": "_MIN_VALUES", "type": "bytes"}, {"name": "_MAX_VALUES", "type": "bytes"},
		{"name": "_NULL_COUNTS", "type": ["null", {"type": "array", "items": ["null", "long"]}]}]}]},
	{"name": "_SCHEMA_ID", "type": "long"}]}]`

func TestOtherWritersLayouts(t *testing.T) {
	record := listRecord{2, Manifest{Name: "m", Size: 9, PartitionStats: Stats{Min: emptyRow, Max: emptyRow}, SchemaID: 4}}
	type newer struct {
		listRecord
		Future string `avro:"_FUTURE"`
	}
	newSchema := strings.TrimSuffix(strings.TrimSpace(listSchema), "]}") + `, {"name": "_FUTURE", "type": "string"}]}`
	for _, schema := range []string{oldListSchema, newSchema} {
		for _, codec := range []ocf.Codec{nil, ocf.SnappyCodec(), ocf.DeflateCodec(flate.BestSpeed), zstdCodec()} {
			var file bytes.Buffer
			w, err := ocf.NewWriter(&file, avro.MustParse(schema), ocf.WithCodec(codec), ocf.WithBlockCount(2))
			check(t, err)
			for range 3 {
				check(t, w.Encode(&newer{record, "x"}))
			}
			check(t, w.Close())
			got, _, err := listFormat.decode(file.Bytes())
			check(t, err)
			equal(t, "records", got, []*listRecord{&record, &record, &record})
		}
	}
}

func TestDamagedManifestIsNeverMisread(t *testing.T) {
	table, ctx := createTable(t, "v INT", ""), t.Context()
	entry := entryOf(Add, "a", 3)
	entry.Bucket, entry.File.FirstRowID, entry.File.WriteColumns = 2, new(int64(7)), []string{"v"}
	m := writeManifest(t, table, entry, entryOf(Delete, "b", 0))
	name := table.manifestPath(m.Name)
	data, err := storage.ReadFile(ctx, table.FS, name)
	check(t, err)
	want, _, err := entryFormat.decode(data)
	check(t, err)
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 1 << (i % 7)
		if got, _, err := entryFormat.decode(flipped); err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("a flip in byte %d is read as %+v", i, got)
		}
		if got, _, err := entryFormat.decode(data[:i]); err == nil && len(got) > 0 {
			t.Errorf("the first %d bytes are read as %+v", i, got)
		}
	}

	marker := data[len(data)-16:]
	header := data[:bytes.Index(data, marker)+len(marker)]
	check(t, table.FS.Replace(ctx, name, header))
	_, err = table.Entries(ctx, m)
	wantError(t, err, fault.Corrupt, name+" is damaged: it has")
	m.Size = int64(len(header))
	_, err = table.Entries(ctx, m)
	wantError(t, err, fault.Corrupt, name+" is damaged: it adds 0 files")
	check(t, table.FS.Remove(ctx, name))
	_, err = table.Entries(ctx, m)
	wantError(t, err, fault.Corrupt, name+": file does not exist")
}

func TestBadListsAreNamed(t *testing.T) {
	table, ctx := createTable(t, "v INT", ""), t.Context()
	empty, _, err := table.WriteManifestList(ctx, nil)
	check(t, err)
	_, err = table.Manifests(ctx, &Snapshot{BaseManifestList: empty, DeltaManifestList: empty, TotalRecordCount: 5})
	wantError(t, err, fault.Corrupt, empty+" is damaged: it is empty")
	check(t, table.FS.Replace(ctx, table.manifestPath("list"), []byte("ORC...")))
	_, err = table.Manifests(ctx, &Snapshot{BaseManifestList: "list"})
	wantError(t, err, fault.Corrupt, "manifest/list is damaged: it does not end as an ORC file")
	_, err = table.Manifests(ctx, &Snapshot{BaseManifestList: "../../u/manifest/list"})
	wantError(t, err, fault.Corrupt, "not a file name")
}

func BenchmarkDecodeManifest(b *testing.B) {
	fields := columns("a INT; b BIGINT; c STRING; d DOUBLE; e DATE; f INT; g BIGINT; h STRING; i DOUBLE; j DATE")
	for _, n := range []int{4, 10000} {
		records := make([]entryRecord, n)
		for i := range records {
			e := entryOf(Add, NewFileNamer("data-").Next("parquet"), 0)
			e.File.ValueStats = NewStats(fields, make([]ColumnStats, len(fields)), ValueStatsLength)
			records[i] = entryRecord{manifestVersion, e.withEmptyRows()}
		}
		data, err := entryFormat.encode(records)
		check(b, err)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				_, _, err := entryFormat.decode(data)
				check(b, err)
			}
		})
	}
}
