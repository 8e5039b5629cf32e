// Package location opens the storage that a directory's name or a URL stands for.
package location

import (
	"context"
	"fmt"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/s3"
)

// Config says how to reach an object store. A directory needs none of it.
type Config = s3.Config

// Open returns the files at a directory, which it makes if need be, or at a file:, s3:// or
// oss:// URL. It sends no request to an object store.
func Open(ctx context.Context, location string, config Config) (storage.FS, error) {
	if dir, ok := Dir(location); ok {
		local, err := storage.NewLocal(dir)
		if err != nil {
			return nil, err
		}
		return local, nil
	}
	scheme, _, _ := strings.Cut(location, ":")
	if !s3.Serves(scheme) {
		return nil, fmt.Errorf("%w; give a directory, or an s3:// or oss:// location", fault.Unsupportedf("a warehouse at %s://", scheme))
	}
	store, err := s3.Open(ctx, location, config)
	if err != nil {
		return nil, err
	}
	return store, nil
}

// Dir returns the local directory that a location names, if it names one. As in Paimon,
// a file: URL is not percent-decoded.
func Dir(location string) (string, bool) {
	scheme, rest, _ := strings.Cut(location, ":")
	if !strings.EqualFold(scheme, "file") {
		return location, !strings.Contains(location, "://")
	}
	if rest, hasHost := strings.CutPrefix(rest, "//"); hasHost {
		return rest, strings.HasPrefix(rest, "/")
	}
	return rest, true
}
