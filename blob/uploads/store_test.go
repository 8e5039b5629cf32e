package uploads

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/seal"
	"github.com/flightd/flightd/internal/storage"
)

// servers are two stores of one warehouse, whose clock runs ahead of the files'.
type servers struct {
	*testing.T
	a, b  *Store
	dir   string
	ahead time.Duration
}

func newServers(t *testing.T, lifetime time.Duration) *servers {
	s := &servers{T: t, dir: t.TempDir()}
	fs, err := storage.NewLocal(s.dir)
	if err != nil {
		t.Fatal(err)
	}
	config := Config{Key: seal.RandomKey(), MaxSize: 10, MaxBytes: 12, MaxCount: 5, Lifetime: lifetime}
	s.a, s.b = newStore(fs, config), newStore(fs, config)
	s.a.now = func() time.Time { return time.Now().Add(s.ahead) }
	s.b.now = s.a.now
	return s
}

// upload calls meanwhile, if it is set, before the upload ends.
func (s *servers) upload(user, text string, meanwhile func() error) (Receipt, error) {
	return s.a.Receive(s.Context(), user, UnknownSize, func(w io.Writer) error {
		if _, err := io.WriteString(w, text); err != nil || meanwhile == nil {
			return err
		}
		return meanwhile()
	})
}

func (s *servers) staged() string {
	receipt, err := s.upload("ada", "abc", nil)
	if err != nil {
		s.Fatal(err)
	}
	return receipt.Handle
}

func (s *servers) take(store *Store, handle string) *Use {
	use := store.Use("ada")
	if _, err := use.Take(s.Context(), handle); err != nil {
		s.Fatal(err)
	}
	return use
}

func (s *servers) sweepLeaves(store *Store, ahead time.Duration, want int) {
	s.Helper()
	s.ahead = ahead
	err := store.sweep(s.Context())
	if files, _ := filepath.Glob(filepath.Join(s.dir, rootDir, "*", "*")); err != nil || len(files) != want {
		s.Fatalf("a sweep after %s left %v, not %d files: %v", ahead, files, want, err)
	}
}

func TestAbandonedUploadsExpire(t *testing.T) {
	s := newServers(t, time.Hour)
	handle := s.staged()
	s.sweepLeaves(s.b, 59*time.Minute, 2)
	s.ahead = 61 * time.Minute
	if _, err := s.a.Use("ada").Take(t.Context(), handle); fault.KindOf(err) != fault.NotFound {
		t.Fatalf("an expired handle gave %v", err)
	}
	s.sweepLeaves(s.b, 61*time.Minute, 0)
}

func TestAHoldOutlastsExpiryButNotACrash(t *testing.T) {
	s := newServers(t, time.Minute)
	s.take(s.a, s.staged())
	s.sweepLeaves(s.b, holdTime/2, 3)
	s.sweepLeaves(s.a, 2*holdTime, 3)
	s.sweepLeaves(s.b, 2*holdTime, 0) // a has not renewed it
}

func TestARenewedHoldStaysFresh(t *testing.T) {
	s := newServers(t, time.Minute)
	s.take(s.a, s.staged())
	old := time.Now().Add(-holdTime)
	if err := errors.Join(os.Chtimes(filepath.Join(s.dir, s.a.holding()[0]), old, old), s.a.renewHolds(t.Context())); err != nil {
		t.Fatal(err)
	}
	s.sweepLeaves(s.b, holdTime/2, 3)
}

func TestACrashedUploadIsRemoved(t *testing.T) {
	s := newServers(t, time.Hour)
	crash := errors.New("crash")
	_, err := s.upload("ada", "abc", func() error {
		s.sweepLeaves(s.b, holdTime/2, 2)
		s.sweepLeaves(s.b, 2*holdTime, 0)
		return crash
	})
	if !errors.Is(err, crash) {
		t.Fatal(err)
	}
}

func TestTheLastStatementDeletesASpentUpload(t *testing.T) {
	s := newServers(t, time.Hour)
	handle := s.staged()
	first, second := s.take(s.a, handle), s.take(s.b, handle)
	first.End(t.Context(), true)
	s.sweepLeaves(s.a, 0, 3)
	second.End(t.Context(), true)
	s.sweepLeaves(s.a, 0, 0)
}

func TestUploadsUnderWayShareAQuota(t *testing.T) {
	s := newServers(t, time.Hour)
	_, err := s.upload("ada", "0123456789", func() error {
		if _, err := s.upload("ada", "abc", nil); fault.KindOf(err) != fault.Limit {
			t.Errorf("13 bytes gave %v", err)
		}
		_, errOther := s.upload("grace", "abc", nil)
		_, errOwn := s.upload("ada", "ab", nil)
		return errors.Join(errOther, errOwn)
	})
	if err != nil {
		t.Fatal(err)
	}
}
