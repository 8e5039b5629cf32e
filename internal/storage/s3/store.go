package s3

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/singleflight"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// Store is the objects of a bucket below a prefix.
type Store struct {
	client  *api.Client
	keys    *aws.CredentialsCache
	timeout time.Duration // of one attempt, before its size is allowed for

	service        string // the endpoint and the region, which tell buckets of one name apart
	scheme, bucket string
	prefix         string // empty, or ends in a slash

	writableDir string
	conditions  []condition // to try, the likeliest first
	proven      atomic.Pointer[condition]
	proving     singleflight.Group
}

var _ storage.FS = (*Store)(nil)

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

func family(scheme string) string { return strings.TrimSuffix(scheme, "a") }

// Open returns the store at s3://bucket/prefix or oss://bucket/prefix. It sends no request.
func Open(ctx context.Context, location string, config Config) (*Store, error) {
	scheme, rest, _ := strings.Cut(location, "://")
	bucket, prefix, _ := strings.Cut(rest, "/")
	prefix = path.Clean(strings.TrimLeft(prefix, "/"))
	if !Serves(scheme) || !bucketName.MatchString(bucket) || !fs.ValidPath(prefix) { // unquoted, as it may hold a login
		return nil, fault.Invalidf("a location in an object store must look like s3://bucket/prefix")
	}
	s := &Store{scheme: scheme, bucket: bucket, writableDir: config.WritableDir}
	if prefix != "." {
		s.prefix = prefix + "/"
	}
	if err := s.connect(ctx, config, options{family(scheme), config.Options}); err != nil {
		return nil, fmt.Errorf("%s: %w", s.URI("."), err)
	}
	return s, nil
}

// key returns the key of a path. The top directory's is the prefix.
func (s *Store) key(name string) (string, error) {
	switch clean := path.Clean(name); {
	case !fs.ValidPath(clean):
		return "", fault.Invalidf("path %q is not UTF-8, or leads out of the warehouse", name)
	case clean == ".":
		return s.prefix, nil
	default:
		return s.prefix + clean, nil
	}
}

// below returns the prefix of all that a directory holds.
func below(key string) string {
	if key == "" {
		return ""
	}
	return strings.TrimSuffix(key, "/") + "/"
}

func (s *Store) uriOf(key string) string { return s.scheme + "://" + path.Join(s.bucket, key) }

// URI implements storage.FS.
func (s *Store) URI(name string) string { return s.uriOf(s.prefix + name) }

// Path implements storage.FS. As in Paimon, a URI is not percent-decoded.
func (s *Store) Path(uri string) (string, error) {
	scheme, rest, _ := strings.Cut(uri, "://")
	name, inside := strings.CutPrefix(path.Clean(rest)+"/", s.bucket+"/"+s.prefix)
	if !inside || family(strings.ToLower(scheme)) != family(s.scheme) {
		return "", fault.Unsupportedf("a file outside the warehouse (%q)", uri)
	}
	return path.Clean(name), nil
}

// MoveDir implements storage.FS by refusing.
func (s *Store) MoveDir(context.Context, string, string) error {
	return fault.Unsupportedf("renaming in an object store, which cannot move a directory at once,")
}
