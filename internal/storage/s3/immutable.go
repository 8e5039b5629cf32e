package s3

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/diskcache"
)

// diskCache is shared as the connections are: by all of the process's stores.
var diskCache atomic.Pointer[diskcache.Cache]

// UseDiskCache has all stores keep their immutable files in c.
func UseDiskCache(c *diskcache.Cache) { diskCache.Store(c) }

// openImmutable sends no request if it is given a size, or if the cache has the object.
func (s *Store) openImmutable(ctx context.Context, key string, size int64) (storage.File, error) {
	disk, name := diskCache.Load(), fmt.Sprintf("%q %q %q", s.service, s.bucket, key)
	if size > 0 {
		o := s.opened(ctx, &object{store: s, key: key, size: size, isTrusted: true})
		if disk == nil {
			return o, nil
		}
		return disk.Wrap(name, o), nil
	}
	if disk != nil {
		if data, ok := disk.Get(name, nil); ok {
			return s.opened(ctx, &object{store: s, key: key, size: int64(len(data)), head: data}), nil
		}
	}
	o, err := s.openUnknown(ctx, key)
	if err != nil {
		return nil, err
	}
	if disk != nil && o.size > 0 && o.size <= headBytes {
		disk.Put(name, o.head)
	}
	return o, nil
}
