package engine

import (
	"context"

	"github.com/flightd/flightd/catalog/pvfs"
	"github.com/flightd/flightd/internal/activity"
)

// UseFiles is a statement that does something to a virtual path, such as GET, and holds
// bufferBytes meanwhile. The log leaves out the path, as it does a query's literals.
func (s *Session) UseFiles(ctx context.Context, verb string, p pvfs.Path, bufferBytes int64, use func(context.Context, pvfs.Tree) error) error {
	request := activity.Request{Kind: "file", Text: verb + " " + p.String(), Redact: func() string { return verb + " ?" }}
	return s.track(ctx, request, func(ctx context.Context, _ *activity.Statement) error {
		held := s.engine.runner.Budget.For(ctx).Reserve("a file's buffer")
		defer held.Release()
		if err := held.Resize(bufferBytes); err != nil {
			return err
		}
		return use(ctx, pvfs.Tree{Catalog: s.Catalog(), Refusal: s.engine.checkMayWrite()})
	})
}
