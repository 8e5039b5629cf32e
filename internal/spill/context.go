package spill

import "context"

type dirKey struct{}

// WithDir returns a context whose work makes its files in d.
func WithDir(ctx context.Context, d Dir) context.Context { return context.WithValue(ctx, dirKey{}, d) }

// DirOf returns the context's directory, or else the zero one.
func DirOf(ctx context.Context) Dir {
	d, _ := ctx.Value(dirKey{}).(Dir)
	return d
}
