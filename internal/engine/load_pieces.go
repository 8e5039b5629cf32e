package engine

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/blob/uploads"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// PiecesOption names a column of bytes in a Load whose values may span rows, and which is taken as a
// BLOB. The last column, a BOOLEAN that is not stored, is true where the next row continues the value.
// The row that ends a value gives the other columns.
const PiecesOption = "blob-pieces"

// joiningPieces returns the load that l stands for. end follows its commit or its failure.
func (s *Session) joiningPieces(ctx context.Context, l Load) (_ Load, end func(), err error) {
	name, ok := l.Options[PiecesOption]
	if !ok {
		return l, func() {}, nil
	}
	at, last := slices.Index(types.Names(l.Fields), name), len(l.Fields)-1
	if at < 0 || !l.Fields[at].Type.IsBinary() || l.Fields[last].Type.Kind != types.Boolean {
		return l, nil, fault.Invalidf("option %q must name a binary column, and the last column must be a boolean", PiecesOption)
	}
	if err := s.checkMayUpload(); err != nil {
		return l, nil, err
	}
	l.Options, l.Fields = maps.Clone(l.Options), slices.Clone(l.Fields[:last])
	delete(l.Options, PiecesOption)
	l.Fields[at].Type = types.BlobType
	j := &joiner{store: s.engine.uploads, user: s.Principal().Name, at: at, out: vector.NewBatch(l.Fields)}
	j.use = j.store.Use(j.user)
	rows := l.Rows
	l.Rows = func(sink vector.Sink) error {
		err := rows(func(b *vector.Batch) error { return j.join(ctx, b, sink) })
		if j.pipe != nil {
			if err == nil {
				err = fault.Invalidf("the last row says that its value of %q continues", name)
			}
			j.pipe.CloseWithError(errCutShort)
			_ = j.staging.Wait() // it fails, and leaves nothing
		}
		return err
	}
	return l, func() { j.use.End(context.WithoutCancel(ctx), true) }, nil
}

var errCutShort = errors.New("the blob is cut short")

// joiner stages each value that spans rows as an upload, so that its size costs no memory.
type joiner struct {
	store *uploads.Store
	use   *uploads.Use
	user  string
	at    int
	out   *vector.Batch

	pipe    *io.PipeWriter // to the upload under way
	staging errgroup.Group
	staged  blob.Descriptor
}

func (j *joiner) join(ctx context.Context, b *vector.Batch, sink vector.Sink) error {
	j.out.Reset()
	pieces, continues, values := b.Columns[j.at], b.Columns[len(b.Columns)-1], j.out.Columns[j.at]
	var whole []int32
	for row := range b.Len {
		switch more := continues.Value(row) == true; {
		case !more && j.pipe == nil && pieces.IsNull(row):
			values.AppendNulls(1)
		case !more && j.pipe == nil:
			blob.AppendInline(values, pieces.Bytes(row))
		case pieces.IsNull(row):
			return fault.Invalidf("a piece of a blob cannot be NULL")
		default:
			if err := j.stage(ctx, pieces.Bytes(row), more); err != nil {
				return err
			} else if more {
				continue
			}
			blob.AppendRecord(values, j.staged)
		}
		whole = append(whole, int32(row))
	}
	if j.out.Len = len(whole); j.out.Len == 0 {
		return nil
	}
	for i, v := range j.out.Columns {
		if i != j.at {
			v.AppendRows(b.Columns[i], whole)
		}
	}
	return sink(j.out)
}

func (j *joiner) stage(ctx context.Context, piece []byte, more bool) error {
	if j.pipe == nil {
		var from *io.PipeReader
		from, j.pipe = io.Pipe()
		j.staging.Go(func() (err error) {
			defer func() { from.CloseWithError(err) }()
			defer fault.Recover(&err)
			receipt, err := j.store.Receive(ctx, j.user, uploads.UnknownSize, func(to io.Writer) error {
				_, err := io.CopyBuffer(to, from, make([]byte, 1<<20))
				return err
			})
			if err == nil { // taken even if the load has ended, whose end then deletes it
				j.staged, err = j.use.Take(context.WithoutCancel(ctx), receipt.Handle)
			}
			return err
		})
	}
	if _, err := j.pipe.Write(piece); err != nil || more {
		return err
	}
	j.pipe.Close()
	j.pipe = nil
	return j.staging.Wait()
}
