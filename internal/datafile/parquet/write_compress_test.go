package parquet_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const pageRows = 2 * vector.BatchRows

// writeNumbers writes and checks a column of some pages, with a few NULLs.
func writeNumbers(t *testing.T, codec string, level, pages int, value func(row int) int64) written {
	t.Helper()
	fields := []types.Field{{Name: "c", Type: &types.Type{Kind: types.BigInt}}}
	b := vector.NewBatch(fields)
	for b.Len = 0; b.Len < pages*pageRows+5; b.Len++ {
		if b.Len%1000 == 7 {
			b.Columns[0].AppendNulls(1)
		} else {
			b.Columns[0].Append(vector.Of(fields[0].Type, value(b.Len)))
		}
	}
	var out bytes.Buffer
	w := parquet.NewWriter(&out, fields)
	w.Compress(codec, level)
	if err := w.Write(b); err != nil {
		t.Fatal(err)
	}
	succeed(w.Close())
	done := written{Reader: succeed(file.NewParquetReader(bytes.NewReader(out.Bytes()))), data: out.Bytes()}
	done.expectRows(t, b)
	return done
}

func TestFilesHaveTheChosenCodec(t *testing.T) {
	for name, want := range map[string]compress.Compression{
		"none": compress.Codecs.Uncompressed, "snappy": compress.Codecs.Snappy, "gzip": compress.Codecs.Gzip,
		"lz4": compress.Codecs.Lz4Raw, "zstd": compress.Codecs.Zstd, "lzo": compress.Codecs.Zstd,
	} {
		random := rand.New(rand.NewPCG(1, 2))
		w := writeNumbers(t, name, 3, 1, func(int) int64 { return random.Int64() })
		if got := succeed(w.MetaData().RowGroup(0).ColumnChunk(0)).Compression(); got != want {
			t.Errorf("%s gave %s", name, got)
		}
	}
}

func TestLargePagesKeepTheirOrder(t *testing.T) {
	v := vector.New(types.StringType)
	for row := range 5 * pageRows {
		if row%100 == 0 {
			v.AppendNulls(1)
		} else {
			v.Append(vector.Of(v.Type, fmt.Sprintf("the text of row number %d", row)))
		}
	}
	writeColumn(t, v)
}

func TestPagesArePackedOnlyWhereThatCostsNoRoom(t *testing.T) {
	const pages = 4
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		value       func(row int) int64
		bytesPerRow float64
	}{
		"three random bytes": {func(int) int64 { return 5<<40 + random.Int64N(1<<24) }, 3.2},
		"ascending":          {func(row int) int64 { return int64(row) }, 1.1},
	} {
		w := writeNumbers(t, "zstd", 1, pages, c.value)
		if got := float64(len(w.data)) / (pages * pageRows); got > c.bytesPerRow {
			t.Errorf("%s: %.2f bytes a row, want at most %.1f", name, got, c.bytesPerRow)
		}
	}
}
