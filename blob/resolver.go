package blob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// MaxURILength is above the longest path of any file system.
	MaxURILength = 4096
	// maxRemembered bounds the bytes that a Resolver holds about files.
	maxRemembered = 16 << 20
)

// Access is how much of a file a user may read.
type Access int

// The kinds of access.
const (
	NoAccess     Access = iota
	RecordAccess        // the payloads of a table's blob file
	FileAccess          // every byte of a file in a place that the operator has listed
)

// Resolver is the only way from a descriptor to a value, wherever the descriptor comes from.
// It remembers what it has checked, so it serves one run of a statement or one request.
// It is safe for concurrent use.
type Resolver struct {
	fs     Finder
	cache  *cache.Cache
	access func(ctx context.Context, path string) (Access, error)
	others []*Resolver // for the files that this one does not find

	mu         sync.Mutex
	files      map[string]*extents // by the URI as it was spelled
	remembered int64
}

// extents are the parts of a file that a descriptor may address.
type extents struct {
	uri          string
	starts, ends []int64 // ascending
	areRecords   bool
}

func (e *extents) size() int64 { return 128 + int64(2*len(e.uri)+8*(cap(e.starts)+cap(e.ends))) }

// Finder is the part of a storage.FS that a Resolver uses.
type Finder interface {
	Path(uri string) (string, error)
	URI(path string) string
	Open(ctx context.Context, path string) (storage.File, error)
	OpenDirect(ctx context.Context, path string) (storage.File, error)
}

// NewResolver returns a resolver for a user, for whom access speaks. Use a catalog's Blobs.
func NewResolver(fs Finder, c *cache.Cache, access func(ctx context.Context, path string) (Access, error)) *Resolver {
	return &Resolver{fs: fs, cache: c, access: access, files: map[string]*extents{}}
}

// Join returns a resolver that finds what any of several does.
func Join(first *Resolver, others ...*Resolver) *Resolver {
	joined := NewResolver(first.fs, first.cache, first.access)
	joined.others = others
	return joined
}

// Resolve returns the value that d stands for: a range inside one record of a blob file of a
// table that the user may read, or inside a listed file. A length of -1 reaches to the end of
// that record or file. What is hidden, missing or no blob file fails alike, with fault.NotFound.
func (r *Resolver) Resolve(ctx context.Context, d Descriptor) ([]byte, error) {
	d, isRecord, err := r.locate(ctx, d)
	switch {
	case err != nil:
		return nil, err
	case isRecord:
		return Record(d), nil
	default:
		return Range(d), nil
	}
}

// Append adds to v the value that Resolve gives for a descriptor's bytes.
func (r *Resolver) Append(ctx context.Context, v *vector.Vector, descriptor []byte) error {
	d, err := ParseDescriptor(descriptor)
	if err != nil {
		return err
	}
	value, err := r.Resolve(ctx, d)
	if err == nil {
		v.AppendBytes(value)
	}
	return err
}

func (r *Resolver) locate(ctx context.Context, d Descriptor) (_ Descriptor, isRecord bool, err error) {
	file, err := r.file(ctx, d.URI)
	if err != nil {
		return d, false, err
	}
	i, _ := slices.BinarySearch(file.ends, d.Offset)
	if i == len(file.ends) || d.Offset < file.starts[i] || d.Length < -1 || d.Length > file.ends[i]-d.Offset {
		return d, false, fault.Invalidf("blob descriptor: offset %d and length %d are not inside one value of %q",
			d.Offset, d.Length, d.URI)
	}
	if d.Length == -1 {
		d.Length = file.ends[i] - d.Offset
	}
	d.URI = file.uri
	return d, file.areRecords && d.Length == file.ends[i]-file.starts[i], nil
}

func (r *Resolver) file(ctx context.Context, uri string) (*extents, error) {
	r.mu.Lock()
	file := r.files[uri]
	r.mu.Unlock()
	if file != nil {
		return file, nil
	}
	if len(uri) > MaxURILength {
		return nil, fault.Invalidf("blob descriptor: its URI has %d bytes; the limit is %d", len(uri), MaxURILength)
	}
	file, err := r.inspect(ctx, uri)
	for i := 0; i < len(r.others) && err != nil; i++ { // one that fails must not hide the later ones
		if found, otherErr := r.others[i].inspect(ctx, uri); otherErr == nil || errors.Is(err, fs.ErrNotExist) {
			file, err = found, otherErr
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.NotFound,
			"blob %q not found: a descriptor must name a blob file of a table that you may read, or a file under a --blob-path", uri)
	}
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.remembered += file.size(); r.remembered > maxRemembered {
		clear(r.files)
		r.remembered = file.size()
	}
	r.files[uri] = file
	return file, nil
}

// IsMissing reports whether the user could read the file at uri, if there were one. What is refused is not missing.
func (r *Resolver) IsMissing(ctx context.Context, uri string) bool {
	path, access, err := r.accessTo(ctx, uri)
	if err != nil || access == NoAccess {
		return slices.ContainsFunc(r.others, func(other *Resolver) bool { return other.IsMissing(ctx, uri) })
	}
	f, err := r.fs.Open(ctx, path) // OpenDirect would call a link missing
	if err == nil {
		f.Close()
	}
	return errors.Is(err, fs.ErrNotExist)
}

func (r *Resolver) accessTo(ctx context.Context, uri string) (path string, _ Access, err error) {
	path, unplaced := r.fs.Path(uri)
	if isPlain := !strings.Contains(uri, "\x00") && !slices.Contains(strings.Split(uri, "/"), ".."); unplaced == nil && isPlain {
		access, err := r.access(ctx, path)
		return path, access, err
	}
	return "", NoAccess, nil
}

// inspect touches no file before it knows that the user may read it.
func (r *Resolver) inspect(ctx context.Context, uri string) (*extents, error) {
	path, access, err := r.accessTo(ctx, uri)
	if err != nil {
		return nil, err
	}
	if access == NoAccess {
		return nil, fs.ErrNotExist
	}
	f, err := r.fs.OpenDirect(ctx, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if access == FileAccess {
		return &extents{uri: r.fs.URI(path), starts: []int64{0}, ends: []int64{f.Size()}}, nil
	}
	return cache.Load(r.cache, cache.Key{Kind: "blob records", File: path, Part: f.Size()}, func() (*extents, int64, error) {
		index, err := ReadIndex(f)
		if err != nil {
			return nil, 0, fmt.Errorf("blob file %s: %w", path, err)
		}
		file := &extents{uri: r.fs.URI(path), areRecords: true}
		for row := range index.Len() {
			if offset, length := index.At(row); length >= 0 {
				file.starts, file.ends = append(file.starts, offset), append(file.ends, offset+length)
			}
		}
		return file, file.size(), nil
	})
}
