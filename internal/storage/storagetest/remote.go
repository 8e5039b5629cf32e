package storagetest

import (
	"strings"

	"github.com/flightd/flightd/internal/storage"
)

const remoteScheme = "remote://"

// Remote returns an FS that readers take for an object store.
func Remote(fs storage.FS) storage.FS { return &remote{fs} }

type remote struct{ storage.FS }

func (r *remote) URI(path string) string { return remoteScheme + r.FS.URI(path) }

func (r *remote) Path(uri string) (string, error) {
	return r.FS.Path(strings.TrimPrefix(uri, remoteScheme))
}
