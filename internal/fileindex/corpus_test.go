//go:build interop

package fileindex

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/flightd/flightd/internal/corpustest"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/datafile/datafiletest"
	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// TestCorpus holds each index to the rows of its data file.
func TestCorpus(t *testing.T) {
	for name, isExact := range map[string]bool{
		"append_with_bitmap": true, "append_with_bitmap_no_embedding": true, "append_with_bitmap_v1": true,
		"append_with_bloomfilter": false, "append_with_bsi": false,
	} {
		t.Run(name, func(t *testing.T) {
			root, ctx := corpustest.Path(t, "parquet"), t.Context()
			fs := must(storage.NewLocal(root))
			defer fs.Close()
			table := must((&paimon.Table{FS: fs, Dir: name + ".db/" + name}).Load(ctx))
			for _, e := range must(table.LiveFiles(ctx, must(table.Manifests(ctx, must(table.LatestSnapshot(ctx)))))) {
				index := e.File.EmbeddedIndex
				if index == nil {
					index = must(table.ReadSidecar(ctx, e, e.File.IndexSidecar()))
				}
				data := must(os.ReadFile(filepath.Join(root, table.Dir, "bucket-0", e.File.Name)))
				file := must(parquet.Open(datafile.Input{ReaderAt: bytes.NewReader(data), Size: int64(len(data))}))
				rows := must(datafiletest.ReadAll(file, table.Schema.Fields, int(e.File.Rows)))
				indexed := table.Options.IndexedColumns(Bitmap, BloomFilter)
				for c, field := range table.Schema.Fields {
					isIndexed := slices.Contains(indexed, field.Name)
					checkColumn(t, index, field, rows.Columns[c], isIndexed, isExact && isIndexed)
				}
			}
		})
	}
}

func checkColumn(t *testing.T, data []byte, field types.Field, v *vector.Vector, isIndexed, isExact bool) {
	t.Helper()
	x := &index{must(parseHead(data)), int64(v.Len)}
	tests := []*predicate.Predicate{predicate.Leaf(predicate.IsNull, field), predicate.Leaf(predicate.IsNotNull, field)}
	for row := range v.Len {
		if value := v.Value(row); value != nil {
			tests = append(tests, predicate.Leaf(predicate.In, field, value), predicate.Leaf(predicate.NotIn, field, value))
		}
	}
	for _, test := range tests {
		set := must(x.match(test))
		for row := range v.Len {
			kept := set.all || set.words != nil && set.words[row/64]>>(row%64)&1 != 0
			holds := vectortest.Holds(test, func(types.Field) types.Value { return v.Value(row) })
			if holds && !kept || isExact && kept && !holds {
				t.Errorf("%s: row %d is kept: %t", test, row, kept)
			}
		}
	}
	absent := map[types.Layout]types.Value{
		types.Strings: "nobody", types.Int32s: int64(-77), types.Int64s: int64(-77), types.Float64s: 0.123,
	}[field.Type.Layout()]
	if rows := must(Select(data, x.rows, predicate.Leaf(predicate.In, field, absent))); isIndexed != (len(rows) == 0) {
		t.Errorf("%s = %v keeps %v", field.Name, absent, rows)
	}
	for i := range min(len(data), 1000) { // damage may go unnoticed, but must not panic
		data[i] ^= 1 << (i % 8)
		_, _ = Select(data, x.rows, predicate.AnyOf(tests[:4]...))
		data[i] ^= 1 << (i % 8)
		if _, err := Select(data[:i], x.rows, tests[2]); err == nil {
			t.Errorf("a cut at byte %d goes unnoticed", i)
		}
	}
}
