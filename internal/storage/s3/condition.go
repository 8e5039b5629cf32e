package s3

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net/http"

	api "github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// condition is a header that lets a write succeed only on a free key.
type condition struct{ header, value string }

var (
	ifNoneMatch = condition{"If-None-Match", "*"}
	// OSS answers If-None-Match with 501, and ignores its own header in a versioned bucket.
	forbidOverwrite = condition{"x-oss-forbid-overwrite", "true"}
)

func (c condition) apply(o *api.Options) {
	o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue(c.header, c.value))
}

func isTaken(err error) bool {
	status, code := reply(err)
	return status == http.StatusPreconditionFailed || code == "FileAlreadyExists"
}

// writable returns the key of a path, once the store has been seen to enforce a condition.
func (s *Store) writable(ctx context.Context, name string) (string, error) {
	key, err := s.key(name)
	if err != nil || s.proven.Load() != nil {
		return key, err
	}
	select {
	case proof := <-s.proving.DoChan("", func() (any, error) { return nil, s.prove(context.WithoutCancel(ctx)) }):
		return key, proof.Err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// prove finds a condition under which the second write of a key is refused.
func (s *Store) prove(ctx context.Context) error {
	for _, c := range s.conditions {
		key := s.prefix + below(s.writableDir) + "." + rand.Text() + ".tmp"
		write := func(ctx context.Context) error { return s.put(ctx, key, nil, "", c.apply) }
		err := s.retry(ctx, 0, write)
		if err == nil || isTaken(err) { // by an attempt whose reply was lost
			err = s.retry(ctx, 0, write)
			_ = s.delete(ctx, key) // at worst an empty object stays
		}
		if isTaken(err) {
			s.proven.Store(&c)
			return nil
		}
		if status, _ := reply(err); err != nil && status != http.StatusNotImplemented {
			return s.explain(ctx, writing, s.prefix, err)
		}
	}
	return fault.New(fault.Unsupported, "%s can only be read: the object store does not enforce conditional writes (%s), "+
		"so one commit could overwrite another", s.URI("."), s.conditions[0].header)
}

// markName is the metadata that tells which write made an object.
const markName = "flightd-write"

// createOnce repeats a conditional request, which gives its object a mark, until the outcome is
// known. It takes no notice of cancellation, which would leave that open.
func (s *Store) createOnce(ctx context.Context, key, mark string, size int64, request func(context.Context, ...func(*api.Options)) error) error {
	ctx = context.WithoutCancel(ctx)
	unsure := false
	err := s.retry(ctx, size, func(ctx context.Context) error {
		err := request(ctx, s.proven.Load().apply)
		unsure = unsure || err != nil && mayHaveActed(err)
		return err
	})
	if err == nil || !unsure && !isTaken(err) {
		return s.explain(ctx, writing, key, err)
	}
	found, headErr := s.head(ctx, key)
	switch {
	case headErr == nil && found.Metadata[markName] == mark:
		return nil
	case headErr == nil || !unsure && isMissing(headErr):
		return &fs.PathError{Op: "create", Path: s.uriOf(key), Err: fs.ErrExist}
	case isTaken(err) && !isMissing(headErr):
		err = headErr
	}
	return fmt.Errorf("%w; %w", s.explain(ctx, writing, key, err), storage.ErrUnknownOutcome)
}

func (s *Store) head(ctx context.Context, key string) (*api.HeadObjectOutput, error) {
	return call(ctx, s, 0, func(ctx context.Context) (*api.HeadObjectOutput, error) {
		return s.client.HeadObject(ctx, &api.HeadObjectInput{Bucket: &s.bucket, Key: &key})
	})
}
