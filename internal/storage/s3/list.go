package s3

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	api "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/flightd/flightd/internal/storage"
)

const pageSize = 1000

// listed is an object, or a prefix that ends in the delimiter.
type listed struct {
	key      string
	size     int64
	modified time.Time
}

// pages lists the keys with a prefix, a page at a time, for as long as visit wants more.
func (s *Store) pages(ctx context.Context, prefix, delimiter string, size int32, visit func([]listed) (more bool)) error {
	in := &api.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &prefix, MaxKeys: &size, EncodingType: types.EncodingTypeUrl}
	if delimiter != "" {
		in.Delimiter = &delimiter
	}
	for {
		out, err := call(ctx, s, 0, func(ctx context.Context) (*api.ListObjectsV2Output, error) { return s.client.ListObjectsV2(ctx, in) })
		if isMissing(err) {
			return nil
		}
		var page []listed
		if err == nil {
			page, err = decodePage(out)
		}
		if err != nil || len(page) > 0 && !visit(page) || !aws.ToBool(out.IsTruncated) {
			return s.explain(ctx, listing, prefix, err)
		}
		if next := aws.ToString(out.NextContinuationToken); next == "" || next == aws.ToString(in.ContinuationToken) {
			return s.explain(ctx, listing, prefix, errors.New("its listing does not go on to the next page"))
		}
		in.ContinuationToken = out.NextContinuationToken
	}
}

func decodePage(out *api.ListObjectsV2Output) (page []listed, err error) {
	for _, o := range out.Contents {
		page = append(page, listed{aws.ToString(o.Key), aws.ToInt64(o.Size), aws.ToTime(o.LastModified)})
	}
	for _, p := range out.CommonPrefixes {
		page = append(page, listed{key: aws.ToString(p.Prefix)})
	}
	for i := 0; i < len(page) && err == nil && out.EncodingType == types.EncodingTypeUrl; i++ {
		page[i].key, err = url.QueryUnescape(page[i].key)
	}
	return page, err
}

// first returns the first object with a prefix, or nil.
func (s *Store) first(ctx context.Context, prefix string) (found *listed, err error) {
	err = s.pages(ctx, prefix, "", 1, func(page []listed) bool {
		found = &page[0]
		return false
	})
	return found, err
}

// find returns the object at a path or else the first one below it, or nil. A listing, unlike
// HEAD, rules out both with one request, and says why it fails.
func (s *Store) find(ctx context.Context, name string) (*listed, error) {
	key, err := s.key(name)
	if err != nil {
		return nil, err
	}
	found, err := s.first(ctx, key)
	if found == nil || found.key == key || strings.HasPrefix(found.key, below(key)) {
		return found, err
	}
	return s.first(ctx, below(key))
}

// Exists implements storage.FS.
func (s *Store) Exists(ctx context.Context, name string) (bool, error) {
	found, err := s.find(ctx, name)
	return found != nil, err
}

// Modified implements storage.FS. A directory has the time of its first object.
func (s *Store) Modified(ctx context.Context, name string) (time.Time, error) {
	switch found, err := s.find(ctx, name); {
	case err != nil:
		return time.Time{}, err
	case found == nil:
		return time.Time{}, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	default:
		return found.modified, nil
	}
}

// List implements storage.FS.
func (s *Store) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	infos, err := s.Describe(ctx, dir)
	var entries []storage.Entry
	for _, info := range infos {
		entries = append(entries, storage.Entry{Name: info.Name, IsDir: info.IsDir})
	}
	return entries, err
}

// Describe implements storage.FS. It leaves out keys that no path spells, such as a//b.
func (s *Store) Describe(ctx context.Context, dir string) ([]storage.Info, error) {
	key, err := s.key(dir)
	if err != nil {
		return nil, err
	}
	var infos []storage.Info
	seen := map[string]bool{} // some stores repeat a directory on the next page
	err = s.pages(ctx, below(key), "/", pageSize, func(page []listed) bool {
		for _, item := range page {
			name, isDir := strings.CutSuffix(strings.TrimPrefix(item.key, below(key)), "/")
			if name != "." && fs.ValidPath(name) && !seen[item.key] {
				seen[item.key] = true
				infos = append(infos, storage.Info{Name: name, IsDir: isDir, Size: item.size, Modified: item.modified})
			}
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	return infos, nil
}
