package engine

import (
	"context"
	"fmt"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/activity"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage"
)

// Fetch is the values of some descriptors, and what it takes to read them.
type Fetch struct {
	Values [][]byte
	FS     storage.FS
	Memory *memory.Budget
}

// Fetch is a statement that resolves all of the descriptors, and then calls send.
// The log calls it name.
func (s *Session) Fetch(ctx context.Context, name string, descriptors []blob.Descriptor, send func(context.Context, Fetch) error) error {
	request := activity.Request{Kind: "blob", Text: name, Redact: func() string { return name }}
	return s.track(ctx, request, func(ctx context.Context, st *activity.Statement) (err error) {
		f := Fetch{Values: make([][]byte, len(descriptors)), FS: s.engine.runner.FS, Memory: s.engine.runner.Budget.For(ctx)}
		resolver := s.Catalog().Blobs()
		for i, d := range descriptors {
			if f.Values[i], err = resolver.Resolve(ctx, d); err != nil && len(descriptors) > 1 {
				return fmt.Errorf("at index %d: %w", i, err)
			} else if err != nil {
				return err
			}
		}
		if err = send(ctx, f); err == nil {
			st.Rows.Store(int64(len(descriptors)))
		}
		return err
	})
}

// BlobURL makes a user's URL for a descriptor.
type BlobURL func(*auth.Principal, blob.Descriptor) string

// OfferBlobURLs makes blob_url work. It comes before the first session.
func (e *Engine) OfferBlobURLs(urlOf BlobURL) { e.blobURL = urlOf }

func (s *Session) blobURL() func(blob.Descriptor) string {
	if s.engine.blobURL == nil {
		return nil
	}
	return func(d blob.Descriptor) string { return s.engine.blobURL(s.Principal(), d) }
}
