//go:build interop

package paimon

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/big"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/flightd/flightd/internal/corpustest"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func readVectors(t *testing.T, name string) []byte {
	data, err := os.ReadFile(corpustest.Path(t, "vectors", name))
	check(t, err)
	return data
}

func TestCorpusBuckets(t *testing.T) {
	const numbers = "a BOOLEAN; b TINYINT; c SMALLINT; d INT; e BIGINT; f FLOAT; g DOUBLE; h DATE; i TIMESTAMP(9); "
	for name, list := range map[string]string{
		"bucket_id":       numbers + "j DECIMAL(30, 20); k STRING; l BYTES",
		"bucket_id_nulls": numbers + "j DECIMAL(5, 2); k DECIMAL(30, 2); l STRING; m BYTES",
		"bucket_id_timestamps": "a TIMESTAMP(0); b TIMESTAMP(3); c TIMESTAMP(6); d TIMESTAMP(9); " +
			"e TIMESTAMP_LTZ(0); f TIMESTAMP_LTZ(3); g TIMESTAMP_LTZ(6); h TIMESTAMP_LTZ(9)",
	} {
		fields := columns(list)
		batch := vector.NewBatch(fields)
		var want []int32
		decoder := json.NewDecoder(bytes.NewReader(readVectors(t, name+".jsonl")))
		decoder.UseNumber()
		for decoder.More() {
			var record []any
			check(t, decoder.Decode(&record))
			for i, f := range fields {
				record[i] = corpusValue(t, f.Type, record[i])
			}
			batch.AppendValues(record[:len(fields)]...)
			want = append(want, int32(corpusValue(t, types.IntType, record[len(fields)]).(int64)))
		}
		equal(t, name+": records", len(want), 2000)
		got := make([]int32, len(want))
		bucketerOf(fields, "default").Assign(batch.Columns, 12345, got)
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("%s, line %d: bucket %d, want %d", name, i+1, got[i], want[i])
			}
		}
	}
}

func corpusValue(t *testing.T, typ *types.Type, item any) (value types.Value) {
	var err error
	number, isNumber := item.(json.Number)
	text, isText := item.(string)
	switch {
	case isNumber && typ.IsFloating():
		value, err = strconv.ParseFloat(number.String(), 8*typ.Layout().Width())
	case isNumber:
		value, err = number.Int64()
	case isText && typ.Kind == types.Decimal:
		unscaled, _ := new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10)
		if value = unscaled.Int64(); typ.Layout() == types.Int128s {
			value = decimal128.FromBigInt(unscaled)
		}
	case isText && typ.IsTimestamp():
		var at time.Time
		const layout = "2006-01-02T15:04:05"
		at, err = time.Parse(layout[:min(len(layout), len(text))], text) // Java leaves out zero seconds
		value, _ = typ.Ticks(at.Unix(), int64(at.Nanosecond()))
	default:
		value = item
	}
	check(t, err)
	return value
}

func TestCorpusDecimalBytes(t *testing.T) {
	data, fields := readVectors(t, "decimal_bytes.bin"), columns("d DECIMAL(38, 0)")
	next := func() []byte {
		item := data[4:][:binary.BigEndian.Uint32(data)]
		data = data[4+len(item):]
		return item
	}
	pairs := 0
	for ; len(data) > 0; pairs++ {
		text, want := string(next()), next()
		values := []types.Value{corpusValue(t, fields[0].Type, text)}
		row := EncodeRow(fields, values)
		equal(t, text, row[20:][:row[12]], want)
		got, err := DecodeRow(row, fields)
		check(t, err)
		equal(t, text, got, values)
	}
	equal(t, "pairs", pairs, 2000)
}

func TestCorpusMetadata(t *testing.T) {
	dirs, err := filepath.Glob(corpustest.Path(t) + "/*/*.db/*/snapshot")
	check(t, err)
	fs, loaded := storagetest.Local(t, corpustest.Path(t)), 0
	for _, dir := range dirs {
		dir, err := fs.Path(filepath.Dir(dir))
		check(t, err)
		t.Run(dir, func(t *testing.T) {
			table, err := (&Table{FS: fs, Dir: dir}).Load(t.Context())
			check(t, err)
			latest, err := table.LatestSnapshot(t.Context())
			check(t, err)
			loaded++
			for id := int64(1); id <= latest.ID; id++ {
				checkCorpusSnapshot(t, table, id)
			}
		})
	}
	equal(t, "tables", loaded, 56)
}

// checkCorpusSnapshot holds the files against the row count that Java recorded.
func checkCorpusSnapshot(t *testing.T, table *Table, id int64) {
	ctx := t.Context()
	s, err := table.Snapshot(ctx, id)
	check(t, err)
	manifests, err := table.Manifests(ctx, s)
	check(t, err)
	files, err := table.LiveFiles(ctx, manifests)
	check(t, err)
	rows := int64(0)
	for _, e := range files {
		rows += e.File.Rows
		f, _, err := table.OpenFile(ctx, e)
		check(t, err)
		f.Close()
		_, err = table.SchemaByID(ctx, e.File.SchemaID)
		check(t, err)
		_, err = DecodeRow(e.File.MaxKey, table.Schema.KeyFields())
		check(t, err)
	}
	equal(t, "rows", rows, s.TotalRecordCount)
	indexes, err := table.IndexFiles(ctx, s)
	check(t, err)
	for _, index := range indexes {
		if index.Type == "DELETION_VECTORS" && index.Rows != int64(len(index.DeletionVectors)) || index.Size == 0 {
			t.Errorf("index file %+v", index)
		}
	}
	for _, m := range manifests {
		checkSummaryAgainstJava(t, table, m)
	}
}

func checkSummaryAgainstJava(t *testing.T, table *Table, want *Manifest) {
	entries, err := table.Entries(t.Context(), want)
	check(t, err)
	got := writeManifest(t, emptyTable(t).withSchema(table.Schema), entries...)
	equal(t, "partition statistics", got.PartitionStats, want.PartitionStats)
	if want.MinBucket != nil {
		equal(t, "buckets and levels", []*int32{got.MinBucket, got.MaxBucket, got.MinLevel, got.MaxLevel},
			[]*int32{want.MinBucket, want.MaxBucket, want.MinLevel, want.MaxLevel})
	}
	if want.MinRowID != nil {
		equal(t, "row ids", []*int64{got.MinRowID, got.MaxRowID}, []*int64{want.MinRowID, want.MaxRowID})
	}
}
