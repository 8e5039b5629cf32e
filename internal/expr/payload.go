package expr

import (
	"context"
	"encoding/hex"
	"hash"
	"slices"
	"sync"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// loadBytes is the most payload that is loaded for several rows at once.
const loadBytes = 4 << 20

// Payloads lets the evaluators of one statement read BLOBs. Without one, they can read only
// those that hold their bytes.
type Payloads struct {
	Loader *blob.Loader

	ctx    context.Context
	mu     sync.Mutex
	memory *memory.Reservation
}

// NewPayloads returns Payloads that charge what they load to a budget until Close.
func NewPayloads(ctx context.Context, loader *blob.Loader, budget *memory.Budget) *Payloads {
	return &Payloads{Loader: loader, ctx: ctx, memory: budget.Reserve("reading a BLOB as BYTES")}
}

// Close closes the loader and frees the memory.
func (p *Payloads) Close() {
	p.Loader.Close()
	p.memory.Release()
}

// payloadReader serves one kernel.
type payloadReader struct {
	*Payloads
	charged int64 // the most that the kernel's buffer has held
}

// load replaces the contents of dst with the payloads of src.
func (r *payloadReader) load(dst, src *vector.Vector) error {
	var size int64
	for row := range src.Len {
		if r.Payloads == nil && !src.IsNull(row) && blob.IsReference(src.Bytes(row)) {
			return fault.Unsupportedf("reading a stored BLOB where a constant is needed")
		}
		size += blob.RowPayloadSize(src, row)
	}
	if size > maxResultBytes {
		return fault.New(fault.Limit, "a BLOB of %d MiB exceeds the %d MiB of BYTES; take a substring of it",
			size>>20, maxResultBytes>>20)
	}
	if dst.Reset(); r.Payloads == nil {
		return blob.NewLoader(nil).Load(context.Background(), dst, src)
	}
	if size > r.charged {
		r.mu.Lock()
		err := r.memory.Grow(size - r.charged)
		r.mu.Unlock()
		if err != nil {
			return err
		}
		r.charged, dst.Data = size, make([]byte, 0, size)
	}
	return r.Loader.Load(r.ctx, dst, src)
}

// ReadsPayloads reports whether e reads the bytes of BLOBs, so that it should see as few rows as it can.
func ReadsPayloads(e Expr) bool { return hasCall(e, func(c *Call) bool { return c.reading != nil }) }

// A readingStep fills out, given a BLOB for each row.
type readingStep func(r *payloadReader, out, blobs *vector.Vector) error

// readingPayloads completes a call of one BLOB. It sees NULLs, so that their slots are not read.
func (c *Call) readingPayloads(t *types.Type, newStep func() readingStep) (Expr, error) {
	c.total = false
	c.reading = func(p *Payloads) kernel {
		r, step := &payloadReader{Payloads: p}, newStep()
		return filling(t, func(out *vector.Vector, args []*vector.Vector, _ int) error { return step(r, out, args[0]) })
	}
	return c.returningForNulls(t, nil)
}

// loaded casts a BLOB to BYTES.
func loaded(e Expr) (Expr, error) {
	return (&Call{Name: "cast", Args: []Expr{e}}).readingPayloads(types.BytesType, func() readingStep { return (*payloadReader).load })
}

// loadsBlobs lists the functions of bytes that take a BLOB as if it were cast.
var loadsBlobs = []string{
	"=", "<>", "in", "is distinct from", "is not distinct from", "hex", "base64", "decode", "crc32", "xxhash64",
}

func loadAll(args []Expr) (_ []Expr, err error) {
	args = slices.Clone(args)
	for i := 0; i < len(args) && err == nil; i++ {
		if args[i].Type().Kind == types.Blob {
			args[i], err = loaded(args[i])
		}
	}
	return args, err
}

// bindBlobDigest hashes BLOBs of any size: small ones are loaded together, and a large one is streamed.
func bindBlobDigest(newHash func() hash.Hash) binder {
	return func(c *Call) (Expr, error) {
		if len(c.Args) != 1 || c.Args[0].Type().Kind != types.Blob {
			return nil, errMismatch
		}
		return c.readingPayloads(types.StringType, func() readingStep {
			return (&digester{hash: newHash(), payloads: vector.New(types.BytesType)}).fill
		})
	}
}

type digester struct {
	hash     hash.Hash
	payloads *vector.Vector
	sum      []byte
}

func (d *digester) fill(r *payloadReader, out, blobs *vector.Vector) error {
	for from := 0; from < blobs.Len; {
		to, size := blob.Cut([]*vector.Vector{blobs}, from, blobs.Len, loadBytes)
		part := blobs.Slice(from, to)
		if from = to; size > loadBytes && r.Payloads != nil {
			if err := r.Loader.Stream(r.ctx, part.Bytes(0), d.write); err != nil {
				return err
			}
			d.put(out)
			continue
		}
		if err := r.load(d.payloads, part); err != nil {
			return err
		}
		for row := range d.payloads.Len {
			if d.payloads.IsNull(row) {
				out.AppendNulls(1)
				continue
			}
			d.hash.Write(d.payloads.Bytes(row))
			d.put(out)
		}
	}
	return nil
}

func (d *digester) write(piece []byte) error {
	_, err := d.hash.Write(piece)
	return err
}

func (d *digester) put(out *vector.Vector) {
	d.sum = d.hash.Sum(d.sum[:0])
	hex.Encode(out.ExtendBytes(2*len(d.sum)), d.sum)
	d.hash.Reset()
}

// loadedColumns lists the positions of the BLOB columns that e casts to BYTES, unless it
// takes only a few bytes of each, as a test of a file's type does.
func loadedColumns(e Expr, layout []ColumnID) (positions []int) {
	Walk(e, func(e Expr) bool {
		if c, ok := e.(*Call); ok && c.reading != nil && c.Name == "cast" && !isShortPart(c.Args[0]) {
			Walk(c, func(e Expr) bool {
				if column, ok := e.(*Column); ok && hasBlob(column) && slices.Contains(layout, column.ID) {
					positions = append(positions, slices.Index(layout, column.ID))
				}
				return true
			})
		}
		return true
	})
	return positions
}

func isShortPart(e Expr) bool {
	const short = loadBytes / vector.BatchRows
	if c, ok := e.(*Call); ok && c.Name == "substring" {
		if length, ok := c.Args[2].(*Constant); ok {
			n, _ := length.Value.(int64)
			return -short <= n && n <= short
		}
	}
	return false
}
