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

// writeNumbers writes and checks a column of two pages, with a few NULLs.
func writeNumbers(t *testing.T, codec string) written {
	t.Helper()
	fields := []types.Field{{Name: "c", Type: &types.Type{Kind: types.BigInt}}}
	b, random := vector.NewBatch(fields), rand.New(rand.NewPCG(1, 2))
	for b.Len = 0; b.Len < pageRows+5; b.Len++ {
		if b.Len%1000 == 7 {
			b.Columns[0].AppendNulls(1)
		} else {
			b.Columns[0].Append(vector.Of(fields[0].Type, random.Int64()))
		}
	}
	var out bytes.Buffer
	w := parquet.NewWriter(&out, fields)
	w.Compress(codec, 3)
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
		w := writeNumbers(t, name)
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
