package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5" //nolint:gosec // the protocol's checksum
	"crypto/rand"
	"encoding/base64"
	"io/fs"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"
)

// parallelDeletes is the number of requests that RemoveDir has under way. Stores do not agree
// on the checksum of a request that deletes many keys.
const parallelDeletes = 32

func checksum(data []byte) *string {
	sum := md5.Sum(data) //nolint:gosec // the protocol's checksum
	return aws.String(base64.StdEncoding.EncodeToString(sum[:]))
}

// put makes one attempt.
func (s *Store) put(ctx context.Context, key string, data []byte, mark string, options ...func(*api.Options)) error {
	in := &api.PutObjectInput{Bucket: &s.bucket, Key: &key, Body: bytes.NewReader(data), ContentMD5: checksum(data)}
	if mark != "" {
		in.Metadata = map[string]string{markName: mark}
	}
	_, err := s.client.PutObject(ctx, in, options...)
	return err
}

// putNew writes an object whose key must be free.
func (s *Store) putNew(ctx context.Context, key string, data []byte) error {
	mark := rand.Text()
	return s.createOnce(ctx, key, mark, int64(len(data)), func(ctx context.Context, onCondition ...func(*api.Options)) error {
		return s.put(ctx, key, data, mark, onCondition...)
	})
}

// Publish implements storage.FS, with one conditional PUT.
func (s *Store) Publish(ctx context.Context, name string, data []byte) error {
	key, err := s.writable(ctx, name)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	return s.putNew(ctx, key, data)
}

// Overwrite implements storage.FS.
func (s *Store) Overwrite(ctx context.Context, name string, data []byte) error {
	key, err := s.writable(ctx, name)
	if err != nil {
		return err
	}
	return s.putOver(ctx, key, data)
}

func (s *Store) putOver(ctx context.Context, key string, data []byte) error {
	return s.explain(ctx, writing, key, s.retry(ctx, int64(len(data)), func(ctx context.Context) error { return s.put(ctx, key, data, "") }))
}

// Replace implements storage.FS.
func (s *Store) Replace(ctx context.Context, name string, data []byte) error {
	return s.Overwrite(ctx, name, data)
}

// MakeDir implements storage.FS.
func (s *Store) MakeDir(ctx context.Context, dir string) error {
	key, err := s.writable(ctx, dir)
	if err != nil {
		return err
	}
	switch found, err := s.first(ctx, below(key)); {
	case err != nil:
		return err
	case found != nil || key == "":
		return &fs.PathError{Op: "mkdir", Path: dir, Err: fs.ErrExist}
	}
	return s.putNew(ctx, below(key), nil)
}

func (s *Store) delete(ctx context.Context, key string) error {
	_, err := call(ctx, s, 0, func(ctx context.Context) (*api.DeleteObjectOutput, error) {
		return s.client.DeleteObject(ctx, &api.DeleteObjectInput{Bucket: &s.bucket, Key: &key})
	})
	if isMissing(err) {
		return nil
	}
	return s.explain(ctx, deleting, key, err)
}

// Remove implements storage.FS. It works under a cancelled context, which is when there is
// most to clean up.
func (s *Store) Remove(ctx context.Context, name string) error {
	ctx = context.WithoutCancel(ctx)
	key, err := s.writable(ctx, name)
	if err != nil {
		return err
	}
	return s.delete(ctx, key)
}

// Retract implements storage.FS. Two that race may both succeed.
func (s *Store) Retract(ctx context.Context, name string) error {
	if _, err := s.Modified(ctx, name); err != nil {
		return err
	}
	return s.Remove(ctx, name)
}

// RemoveDir implements storage.FS.
func (s *Store) RemoveDir(ctx context.Context, dir string) error {
	ctx = context.WithoutCancel(ctx)
	key, err := s.writable(ctx, dir)
	if err != nil {
		return err
	}
	deletes, ctx := errgroup.WithContext(ctx)
	deletes.SetLimit(parallelDeletes)
	err = s.pages(ctx, below(key), "", pageSize, func(page []listed) bool {
		for _, item := range page {
			deletes.Go(func() error { return s.delete(ctx, item.key) })
		}
		return true
	})
	return cmp.Or(deletes.Wait(), err)
}
