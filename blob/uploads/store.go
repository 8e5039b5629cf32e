package uploads

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"sync"
	"time"

	"github.com/flightd/flightd/internal/seal"
	"github.com/flightd/flightd/internal/storage"
)

const rootDir = ".uploads"

// Config holds the key of handles, and the limits.
type Config struct {
	Key      *seal.Key
	MaxSize  int64 // of one upload
	MaxBytes int64 // that a user has staged
	MaxCount int   // likewise
	Lifetime time.Duration
}

// Store holds a warehouse's uploads. It is safe for concurrent use.
type Store struct {
	Config
	fs  storage.FS
	now func() time.Time

	stop    context.CancelFunc
	tending sync.WaitGroup

	mu       sync.Mutex
	holds    map[string]bool     // this server's, by path
	accounts map[string]*account // by user
}

// Open returns a store that cleans up in the background until it is closed.
func Open(fs storage.FS, config Config) *Store {
	s := newStore(fs, config)
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.tending.Go(func() { repeat(ctx, s.renewHolds, "renewing the holds on uploads failed") })
	s.tending.Go(func() { repeat(ctx, s.sweep, "removing abandoned uploads failed") })
	return s
}

func newStore(fs storage.FS, config Config) *Store {
	return &Store{Config: config, fs: fs, now: time.Now, holds: map[string]bool{}, accounts: map[string]*account{}}
}

// Close stops the cleaning.
func (s *Store) Close() {
	s.stop()
	s.tending.Wait()
}

// dirOf hashes a user's name, which may hold any character.
func dirOf(user string) string {
	sum := sha256.Sum256([]byte(user))
	return path.Join(rootDir, hex.EncodeToString(sum[:16]))
}
