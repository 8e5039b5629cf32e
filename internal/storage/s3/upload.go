package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"io/fs"
	"log/slog"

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
	done      bool
}

// Create implements storage.FS. The object appears on Close, which is also when a key
// that is taken gives fs.ErrExist.
func (s *Store) Create(ctx context.Context, name string) (storage.Writer, error) {
	key, err := s.writable(ctx, name)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	u := &upload{store: s, key: key, mark: rand.Text()}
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
	if u.id == nil {
		return s.putNew(u.ctx, u.key, u.buffer)
	}
	all := &types.CompletedMultipartUpload{}
	for _, part := range u.parts {
		all.Parts = append(all.Parts, *part)
	}
	// A store may take a while to join the parts, so each adds a second.
	return s.createOnce(u.ctx, u.key, u.mark, int64(len(u.parts))*slowestRate, func(ctx context.Context, onCondition func(*api.Options)) error {
		_, err := s.client.CompleteMultipartUpload(ctx, &api.CompleteMultipartUploadInput{
			Bucket: &s.bucket, Key: &u.key, UploadId: u.id, MultipartUpload: all,
		}, onCondition)
		return err
	})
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
