package importer

import (
	"context"
	"maps"
	"slices"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// wholeBytes is the largest file that travels in one row. The server stages each larger one.
const wholeBytes = 16 << 20

// WithoutReferences returns a load that another process can take: the files
// that l refers to are in its rows, as engine.PiecesOption describes.
func WithoutReferences(ctx context.Context, l engine.Load) engine.Load {
	at := slices.IndexFunc(l.Fields, func(f types.Field) bool { return f.Type.Kind == types.Blob })
	if l.Outside == nil || at < 0 {
		return l
	}
	sent := l
	sent.Options = map[string]string{engine.PiecesOption: l.Fields[at].Name}
	maps.Copy(sent.Options, l.Options)
	sent.Fields = append(slices.Clone(l.Fields), types.Field{Name: "_CONTINUES", Type: types.BooleanType})
	sent.Fields[at].Type = types.BytesType
	sent.Rows = func(sink vector.Sink) error {
		s := &splitter{at: at, out: vector.NewBatch(sent.Fields), sink: sink, loader: blob.NewLoader(l.Outside)}
		defer s.loader.Close()
		return l.Rows(func(b *vector.Batch) error { return s.split(ctx, b) })
	}
	return sent
}

type splitter struct {
	at     int
	out    *vector.Batch
	sink   vector.Sink
	loader *blob.Loader
}

func (s *splitter) split(ctx context.Context, b *vector.Batch) (err error) {
	references, contents := b.Columns[s.at], s.out.Columns[s.at]
	for row := 0; row < b.Len && err == nil; row++ {
		left := blob.PayloadSize(references.Bytes(row))
		if left <= wholeBytes {
			if err = s.loader.Load(ctx, contents, references.Slice(row, row+1)); err == nil {
				err = s.endRow(b, row, false)
			}
			continue
		}
		err = s.loader.Stream(ctx, references.Bytes(row), func(piece []byte) error {
			contents.AppendBytes(piece)
			left -= int64(len(piece))
			return s.endRow(b, row, left > 0)
		})
	}
	if err != nil || s.out.Len == 0 {
		return err
	}
	return s.flush()
}

// endRow adds the columns beside a content.
func (s *splitter) endRow(b *vector.Batch, row int, continues bool) error {
	for i, v := range b.Columns {
		if i != s.at {
			s.out.Columns[i].AppendRange(v, row, row+1)
		}
	}
	s.out.Columns[len(b.Columns)].AppendValue(continues)
	if s.out.Len++; len(s.out.Columns[s.at].Data) < batchBytes/4 {
		return nil
	}
	return s.flush()
}

func (s *splitter) flush() error {
	defer s.out.Reset()
	return s.sink(s.out)
}
