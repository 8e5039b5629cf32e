package storage

import "context"

type immutableKey struct{}

// AsImmutable returns a context for opening one file, whose name is never used for other contents,
// and whose size metadata records, or else is 0. A remote store may serve it from the disk cache.
// It takes a size on trust, so it is ReadAt that finds the file missing or of another size.
//
// The promise travels in the context so that it passes through every FS that wraps another.
func AsImmutable(ctx context.Context, size int64) context.Context {
	return context.WithValue(ctx, immutableKey{}, size)
}

// Immutable returns what AsImmutable was told.
func Immutable(ctx context.Context) (size int64, ok bool) {
	size, ok = ctx.Value(immutableKey{}).(int64)
	return size, ok
}
