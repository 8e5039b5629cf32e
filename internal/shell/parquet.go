package shell

import (
	"fmt"
	"io"
	"strings"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

type parquetFile struct{ writer *parquet.Writer }

// newParquet numbers a repeated name, as DuckDB does, since readers find columns by their names.
func newParquet(out io.Writer, columns []types.Field) parquetFile {
	fields, taken := make([]types.Field, len(columns)), map[string]bool{}
	for i, c := range columns {
		name := c.Name
		for n := 1; taken[strings.ToLower(name)]; n++ {
			name = fmt.Sprint(c.Name, "_", n)
		}
		taken[strings.ToLower(name)] = true
		fields[i] = types.Field{ID: i, Name: name, Type: blob.AsBytes(c.Type).Replace(func(t *types.Type) *types.Type {
			if t.Kind == types.Null {
				return types.BooleanType // whose layout it has, as on the wire
			}
			return t
		})}
	}
	return parquetFile{parquet.NewWriter(out, fields)}
}

func (p parquetFile) write(b *vector.Batch) error { return p.writer.Write(b) }

func (p parquetFile) release() {}

func (p parquetFile) end() error {
	_, err := p.writer.Close()
	return err
}
