package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// headBytes come with the request that finds a file's size. Most metadata files are shorter.
const headBytes = 64 << 10

var errChanged = errors.New("it was replaced while it was read")

// object is an open file. As with a local one, its reads outlive the context that it was
// opened under. Close ends them.
type object struct {
	store *Store
	key   string
	size  int64
	etag  string
	head  []byte
	ctx   context.Context
	close context.CancelFunc

	isTrusted bool // its size is the caller's word, and it has no etag
}

func (s *Store) get(ctx context.Context, key string, offset, length int64) (*api.GetObjectOutput, error) {
	return s.client.GetObject(ctx, &api.GetObjectInput{
		Bucket: &s.bucket, Key: &key, Range: aws.String(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)),
	})
}

// extent returns where in its object a reply starts, and the object's size.
func extent(out *api.GetObjectOutput) (start, size int64, err error) {
	if out.ContentRange == nil && out.ContentLength != nil {
		return 0, *out.ContentLength, nil
	}
	first, rest, _ := strings.Cut(strings.TrimPrefix(aws.ToString(out.ContentRange), "bytes "), "-")
	_, total, _ := strings.Cut(rest, "/")
	start, startErr := strconv.ParseInt(first, 10, 64)
	size, sizeErr := strconv.ParseInt(total, 10, 64)
	if startErr != nil || sizeErr != nil || size < 0 {
		return 0, 0, errors.New("its reply has no valid Content-Range")
	}
	return start, size, nil
}

// Open implements storage.FS, with at most one request.
func (s *Store) Open(ctx context.Context, name string) (storage.File, error) {
	key, err := s.key(name)
	if err != nil {
		return nil, err
	}
	if key == s.prefix {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	if size, ok := storage.Immutable(ctx); ok {
		return s.openImmutable(ctx, key, size)
	}
	o, err := s.openUnknown(ctx, key)
	if err != nil {
		return nil, err
	}
	return o, nil
}

func (s *Store) openUnknown(ctx context.Context, key string) (*object, error) {
	o := &object{store: s, key: key}
	if err := s.retry(ctx, headBytes, o.readHead); err != nil {
		return nil, s.explain(ctx, reading, key, err)
	}
	return s.opened(ctx, o), nil
}

func (s *Store) opened(ctx context.Context, o *object) *object {
	o.ctx, o.close = context.WithCancel(context.WithoutCancel(ctx))
	return o
}

// OpenDirect implements storage.FS. A store has no links.
func (s *Store) OpenDirect(ctx context.Context, name string) (storage.File, error) {
	return s.Open(ctx, name)
}

func (o *object) readHead(ctx context.Context) error {
	out, err := o.store.get(ctx, o.key, 0, headBytes)
	if status, _ := reply(err); status == http.StatusRequestedRangeNotSatisfiable {
		o.size, o.head = 0, nil
		return nil
	}
	if err != nil {
		return err
	}
	defer out.Body.Close()
	if _, o.size, err = extent(out); err != nil {
		return err
	}
	o.etag, o.head = aws.ToString(out.ETag), make([]byte, min(o.size, headBytes))
	_, err = io.ReadFull(out.Body, o.head)
	return err
}

func (o *object) Size() int64 { return o.size }

func (o *object) Close() error {
	o.close()
	return nil
}

func (o *object) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, &fs.PathError{Op: "read", Path: o.key, Err: fs.ErrInvalid}
	}
	wanted := p[:min(int64(len(p)), max(o.size-offset, 0))]
	n := copy(wanted, o.head[min(offset, int64(len(o.head))):])
	for n < len(wanted) {
		err := o.store.retry(o.ctx, 0, func(ctx context.Context) error {
			got, err := o.readRange(ctx, wanted[n:], offset+int64(n))
			if n += got; got >= headBytes { // a body that was cut after real progress costs no attempt
				return nil
			}
			return err
		})
		if o.isTrusted && errors.Is(err, errChanged) {
			return n, fault.Corruptf("%s is damaged: it does not have the %d bytes that were committed", o.store.uriOf(o.key), o.size)
		}
		if err != nil {
			return n, o.store.explain(o.ctx, reading, o.key, err)
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (o *object) readRange(ctx context.Context, p []byte, offset int64) (int, error) {
	out, err := o.store.get(ctx, o.key, offset, int64(len(p)))
	if status, _ := reply(err); status == http.StatusRequestedRangeNotSatisfiable {
		return 0, errChanged
	}
	if err != nil {
		return 0, err
	}
	defer out.Body.Close()
	switch start, size, err := extent(out); {
	case err != nil:
		return 0, err
	case size != o.size || !o.isTrusted && aws.ToString(out.ETag) != o.etag:
		return 0, errChanged
	case start != offset:
		return 0, errors.New("its reply holds another range than was asked for")
	}
	return io.ReadFull(out.Body, p)
}
