package write

import (
	"context"
	"log/slog"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
)

// maxSyncs is how many files of a statement may be on their way to disk.
const maxSyncs = 16

// staging is an FS for files that no snapshot names yet. It remembers them, so
// that they can be removed, and closes them in the background, so that their
// syncs overlap: a file is durable only after wait.
type staging struct {
	storage.FS
	syncs  errgroup.Group
	others []*staging // with durable files that these name: they are kept together, but discarded apart

	mu    sync.Mutex
	files map[string]storage.Writer
}

func newStaging(fs storage.FS) *staging {
	s := &staging{FS: fs, files: map[string]storage.Writer{}}
	s.syncs.SetLimit(maxSyncs)
	return s
}

// Create implements storage.FS.
func (s *staging) Create(ctx context.Context, path string) (storage.Writer, error) {
	w, err := s.FS.Create(ctx, path)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[path] = w
	return &stagedWriter{Writer: w, staging: s}, nil
}

type stagedWriter struct {
	storage.Writer
	staging *staging
}

func (w *stagedWriter) Close() error {
	w.staging.syncs.Go(func() (err error) {
		defer fault.Recover(&err)
		return w.Writer.Close()
	})
	return nil
}

// Abort leaves the file to discard, as a sync may be under way.
func (w *stagedWriter) Abort() {}

// wait returns when every closed file is durable.
func (s *staging) wait() error { return s.syncs.Wait() }

// remove deletes a file that is not syncing, with its list of packs. It takes no context, as
// a cancelled statement must clean up too.
func (s *staging) remove(path string) {
	s.mu.Lock()
	w := s.files[path]
	delete(s.files, path)
	s.mu.Unlock()
	if w == nil {
		return // it has been committed
	}
	s.remove(path + paimon.PackListSuffix)
	w.Abort()
	if err := s.Remove(context.Background(), path); err != nil {
		slog.Warn("an uncommitted file stays behind", "path", path, "error", err)
	}
}

// discard deletes all files.
func (s *staging) discard() {
	_ = s.wait() // a failed sync does not matter to a file that goes
	for path := range s.files {
		s.remove(path)
	}
}

// keep puts the files out of discard's reach.
func (s *staging) keep() {
	clear(s.files)
	for _, other := range s.others {
		other.keep()
	}
}
