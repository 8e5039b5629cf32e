package diskcache

import (
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/flightd/flightd/internal/storage"
)

const (
	// BlockSize is the most bytes under one key, and the unit in which files are cached.
	BlockSize  = 256 << 10
	bufferSize = BlockSize + diskPage
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Wrap returns a file that is read through the cache. The key stands for its store and its name.
func (c *Cache) Wrap(key string, source storage.File) storage.File { return &file{source, c, key} }

type file struct {
	storage.File
	cache *Cache
	key   string
}

func (f *file) blockKey(offset int64) string { return fmt.Sprintf("%d %d %s", f.Size(), offset, f.key) }

// ReadAt makes at most one request: from the first block that is not cached to the last.
func (f *file) ReadAt(dst []byte, offset int64) (int, error) {
	end := offset + int64(len(dst))
	if f.cache.isOff.Load() || offset < 0 || end > f.Size() || len(dst) == 0 {
		return f.File.ReadAt(dst, offset)
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], bufferSize)
	deliver := func(data []byte, at int64) { copy(dst[max(at-offset, 0):], data[max(offset-at, 0):]) }
	from, to := end, int64(0)
	for at := offset / BlockSize * BlockSize; at < end; at += BlockSize {
		size := min(BlockSize, f.Size()-at)
		if data, ok := f.cache.Get(f.blockKey(at), *buffer); ok && int64(len(data)) == size {
			deliver(data, at)
		} else {
			from, to = min(from, at), at+size
		}
	}
	if from >= to {
		return len(dst), nil
	}
	*buffer = slices.Grow(*buffer, int(to-from))
	fetched := (*buffer)[:to-from]
	if _, err := io.ReadFull(io.NewSectionReader(f.File, from, to-from), fetched); err != nil {
		return 0, err
	}
	deliver(fetched, from)
	for block := range slices.Chunk(fetched, BlockSize) {
		f.cache.Put(f.blockKey(from), block)
		from += BlockSize
	}
	return len(dst), nil
}
