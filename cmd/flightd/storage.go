package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/storage/location"
	"github.com/flightd/flightd/internal/storage/s3"
)

// parseStorageOptions reads each --storage-option. Its errors quote no value, which may be a secret.
func parseStorageOptions(pairs []string) (map[string]string, error) {
	options := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		switch {
		case !ok:
			return nil, errors.New("--storage-option takes key=value")
		case s3.IsCredential(key):
			return nil, fmt.Errorf("--storage-option %s would show a key to all who list processes; "+
				"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or s3.profile", key)
		case !s3.IsSetting(key):
			return nil, fmt.Errorf("--storage-option %q is unknown; docs/storage.md lists the options", key)
		}
		options[key] = value
	}
	return options, nil
}

// openStorage opens --warehouse. It lists an object store, so that a wrong key stops the start.
func (f *warehouseFlags) openStorage(ctx context.Context) (storage.FS, error) {
	options, err := parseStorageOptions(f.storageOptions)
	if err != nil {
		return nil, err
	}
	if dir, isLocal := location.Dir(f.dir); isLocal && f.readOnly {
		if _, err := os.Stat(dir); err != nil { // Open would make it
			return nil, fmt.Errorf("--read-only needs a warehouse that exists: %w", err)
		}
	}
	fs, err := location.Open(ctx, f.dir, location.Config{Options: options})
	if err == nil && storage.IsObjectStore(fs) {
		_, err = fs.Exists(ctx, ".")
	}
	return fs, err
}
