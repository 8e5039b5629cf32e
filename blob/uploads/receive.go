package uploads

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"time"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// UnknownSize is the size of an upload whose client states none.
const UnknownSize = -1

// writeSize gathers small chunks into one write.
const writeSize = 64 << 10

// Receipt is what a client is told of its upload, as JSON.
type Receipt struct {
	Handle  string    `json:"handle"`
	Size    int64     `json:"size"`
	SHA256  string    `json:"sha256"`
	Expires time.Time `json:"expires"`
}

// Receive stages what send writes, which must be size bytes if that is known. If it fails, nothing is left.
func (s *Store) Receive(ctx context.Context, user string, size int64, send func(io.Writer) error) (Receipt, error) {
	in := &intake{ctx: ctx, account: s.accountOf(user), id: rand.Text(), stated: size, hash: sha256.New()}
	dir := in.account.dir
	if err := in.account.begin(ctx, in.id); err != nil {
		return Receipt{}, err
	}
	defer in.account.end(in.id)
	if err := in.account.grow(ctx, in.id, size); err != nil {
		return Receipt{}, err
	}
	hold, err := s.hold(ctx, dir, in.id)
	if err != nil {
		return Receipt{}, err
	}
	defer s.release(ctx, hold)

	h, err := in.store(send)
	if err != nil {
		return Receipt{}, err
	}
	expires := s.now().Add(s.Lifetime).Truncate(time.Millisecond).UTC()
	if err := storage.WriteFile(ctx, s.fs, stagedPath(dir, in.id, h.size, expires), nil); err != nil {
		_ = s.fs.Remove(context.WithoutCancel(ctx), dataPath(dir, in.id)) // else a sweep will
		return Receipt{}, err
	}
	return Receipt{Handle: s.seal(user, h, expires), Size: h.size, SHA256: hex.EncodeToString(in.hash.Sum(nil)), Expires: expires}, nil
}

// intake checks, counts and hashes the chunks of one upload.
type intake struct {
	ctx              context.Context
	account          *account
	id               string
	stated, received int64
	hash             hash.Hash
	payload          io.Writer
}

func (in *intake) store(send func(io.Writer) error) (h handle, err error) {
	file, err := in.account.fs.Create(in.ctx, dataPath(in.account.dir, in.id))
	if err != nil {
		return h, err
	}
	defer file.Abort()
	out := bufio.NewWriterSize(file, writeSize)
	h.id = in.id
	h.offset, h.size, err = blob.WriteRecord(out, func(payload io.Writer) error {
		in.payload = payload
		return send(in)
	})
	if err != nil {
		return h, err
	}
	if in.received < in.stated {
		return h, fault.Invalidf("the upload ended after %d of its %d bytes", in.received, in.stated)
	}
	if err := out.Flush(); err != nil {
		return h, err
	}
	return h, file.Close()
}

func (in *intake) Write(chunk []byte) (int, error) {
	if err := in.ctx.Err(); err != nil {
		return 0, err
	}
	if in.received += int64(len(chunk)); in.stated != UnknownSize && in.received > in.stated {
		return 0, fault.Invalidf("the upload has more than the %d bytes that it stated", in.stated)
	}
	if err := in.account.grow(in.ctx, in.id, in.received); err != nil {
		return 0, err
	}
	in.hash.Write(chunk)
	return in.payload.Write(chunk)
}
