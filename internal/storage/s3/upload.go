package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"io/fs"
	"log/slog"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

const (
	partSize = 8 << 20
	maxParts = 10000 // S3's limit
)

// sending bounds the parts that the whole process has under way. Besides those, each open
// upload holds the part that it is filling.
var sending = make(chan struct{}, 8)

// upload is a new object. One that fits in a part is a single PUT.
type upload struct {
	store     *Store
	key, mark string
	ctx       context.Context // ends when a part fails, or on Abort
	cancel    context.CancelCauseFunc
	buffer    []byte
	id        *string // of the multipart upload, once there is one
	parts     []*types.CompletedPart
	senders   errgroup.Group
	replaces  bool // any object at the key
	done      bool
}

// Create implements storage.FS. The object appears on Close, which is also when a key
// that is taken gives fs.ErrExist.
func (s *Store) Create(ctx context.Context, name string) (storage.Writer, error) {
	return s.start(ctx, name, false)
}

// Rewrite implements storage.FS. Other engines cannot list a key that is both a file and a directory.
func (s *Store) Rewrite(ctx context.Context, name string) (storage.Writer, error) {
	for dir := path.Clean(name); dir != "."; dir = path.Dir(dir) {
		key, err := s.key(dir)
		if err != nil {
			return nil, err
		}
		switch found, err := s.find(ctx, dir); {
		case err != nil:
			return nil, err
		case found == nil:
			continue
		case dir == path.Clean(name) && found.key != key:
			return nil, fault.New(fault.Exists, "it is a directory")
		case dir != path.Clean(name) && found.key == key:
			return nil, fault.New(fault.Exists, "a file stands where the path needs a directory")
		}
		break
	}
	return s.start(ctx, name, true)
}

func (s *Store) start(ctx context.Context, name string, replaces bool) (storage.Writer, error) {
	key, err := s.writable(ctx, name)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	u := &upload{store: s, key: key, mark: rand.Text(), replaces: replaces}
	u.ctx, u.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	return u, nil
}

func (u *upload) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) && u.ctx.Err() == nil {
		if len(u.buffer) == partSize {
			u.sendPart()
			u.buffer = make([]byte, 0, partSize)
			continue
		}
		n := min(len(p)-written, partSize-len(u.buffer))
		u.buffer = append(u.buffer, p[written:written+n]...)
		written += n
	}
	return written, context.Cause(u.ctx)
}

func (u *upload) failOn(err error) {
	if err != nil {
		u.cancel(u.store.explain(u.ctx, writing, u.key, err))
	}
}

// sendPart hands the buffer to a goroutine. A failure ends u.ctx.
func (u *upload) sendPart() {
	s, data := u.store, u.buffer
	if len(u.parts) == maxParts {
		u.cancel(fault.New(fault.Limit, "file %s: an object may have at most %d GiB", s.uriOf(u.key), partSize*maxParts>>30))
		return
	}
	if u.id == nil {
		out, err := call(u.ctx, s, 0, func(ctx context.Context) (*api.CreateMultipartUploadOutput, error) {
			return s.client.CreateMultipartUpload(ctx, &api.CreateMultipartUploadInput{
				Bucket: &s.bucket, Key: &u.key, Metadata: map[string]string{markName: u.mark},
			})
		})
		if u.failOn(err); err != nil {
			return
		}
		u.id = out.UploadId
	}
	part := &types.CompletedPart{PartNumber: aws.Int32(int32(len(u.parts) + 1))}
	u.parts = append(u.parts, part)
	sending <- struct{}{}
	u.senders.Go(func() error {
		defer func() { <-sending }()
		sum := checksum(data)
		out, err := call(u.ctx, s, int64(len(data)), func(ctx context.Context) (*api.UploadPartOutput, error) {
			return s.client.UploadPart(ctx, &api.UploadPartInput{
				Bucket: &s.bucket, Key: &u.key, UploadId: u.id, PartNumber: part.PartNumber, Body: bytes.NewReader(data), ContentMD5: sum,
			})
		})
		if u.failOn(err); err == nil {
			part.ETag = out.ETag
		}
		return nil
	})
}

func (u *upload) Close() error {
	if u.id != nil && u.ctx.Err() == nil {
		u.sendPart()
	}
	_ = u.senders.Wait() // their failure is u.ctx's cause
	err := context.Cause(u.ctx)
	if err == nil {
		err = u.complete()
		u.done = err == nil
	}
	u.Abort()
	return err
}

func (u *upload) complete() error {
	s := u.store
	switch {
	case u.id == nil && u.replaces:
		return s.putOver(u.ctx, u.key, u.buffer)
	case u.id == nil:
		return s.putNew(u.ctx, u.key, u.buffer)
	}
	all := &types.CompletedMultipartUpload{}
	for _, part := range u.parts {
		all.Parts = append(all.Parts, *part)
	}
	join := func(ctx context.Context, options ...func(*api.Options)) error {
		_, err := s.client.CompleteMultipartUpload(ctx, &api.CompleteMultipartUploadInput{
			Bucket: &s.bucket, Key: &u.key, UploadId: u.id, MultipartUpload: all,
		}, options...)
		return err
	}
	work := int64(len(u.parts)) * slowestRate // a second for each part
	if !u.replaces {
		return s.createOnce(u.ctx, u.key, u.mark, work, join)
	}
	err := s.retry(u.ctx, work, func(ctx context.Context) error { return join(ctx) })
	if err != nil { // an attempt whose reply was lost may have used the parts up
		if found, headErr := s.head(u.ctx, u.key); headErr == nil && found.Metadata[markName] == u.mark {
			return nil
		}
	}
	return s.explain(u.ctx, writing, u.key, err)
}

// Abort leaves an object whose Close had no known outcome, as it may be another's. If it is
// ours it is an orphan, which nothing names.
func (u *upload) Abort() {
	u.cancel(fs.ErrClosed)
	_ = u.senders.Wait()
	u.buffer = nil
	if u.done || u.id == nil {
		return
	}
	u.done = true
	s, ctx := u.store, context.WithoutCancel(u.ctx)
	_, err := call(ctx, s, 0, func(ctx context.Context) (*api.AbortMultipartUploadOutput, error) {
		return s.client.AbortMultipartUpload(ctx, &api.AbortMultipartUploadInput{Bucket: &s.bucket, Key: &u.key, UploadId: u.id})
	})
	if _, code := reply(err); err != nil && code != "NoSuchUpload" {
		slog.Warn("the parts of an unfinished upload stay", "error", s.explain(ctx, deleting, u.key, err))
	}
}
