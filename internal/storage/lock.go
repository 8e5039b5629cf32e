package storage

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

const (
	locksDir = ".flightd-locks"
	// A holder rewrites its file every lockRenewal, and stops work if it could not for half of
	// lockLifetime, after which the others take it for dead.
	lockRenewal  = 5 * time.Second
	lockLifetime = time.Minute
	lockWait     = lockLifetime + 15*time.Second
)

var errLockLost = fault.New(fault.Unavailable, "its lock in the object store could not be renewed")

// Locked runs work while no other, in any process, runs on the same scope of dir, or on a scope
// that starts with it or that it starts with. Case is ignored. It is for changes that take many
// requests, and work must stop when its context ends.
//
// Each contender writes a file and then lists them all, so of two at least one sees the other.
// Ages are differences between the store's own times.
func Locked(ctx context.Context, fs FS, dir string, scope []string, work func(context.Context) error) error {
	prefix := ""
	for _, name := range scope {
		prefix += fmt.Sprintf("%.8x-", sha256.Sum256([]byte(strings.ToLower(name))))
	}
	file, err := acquire(ctx, fs, path.Join(dir, locksDir), prefix)
	if err != nil {
		return err
	}
	defer release(ctx, fs, file)
	held, end := context.WithCancelCause(context.WithoutCancel(ctx))
	expiry := time.AfterFunc(lockLifetime/2, func() { end(errLockLost) })
	defer expiry.Stop()
	renewed := make(chan struct{})
	go func() {
		defer close(renewed)
		for sleep(held, lockRenewal) == nil {
			if began := time.Now(); fs.Replace(held, file, nil) == nil {
				expiry.Reset(lockLifetime/2 - time.Since(began))
			}
		}
	}()
	defer func() { end(nil); <-renewed }()
	if err = work(held); err != nil && held.Err() != nil {
		return context.Cause(held)
	}
	return err
}

func acquire(ctx context.Context, fs FS, dir, prefix string) (file string, err error) {
	start := time.Now()
	for longest := 20 * time.Millisecond; time.Since(start) < lockWait; longest = min(2*longest, time.Second) {
		file, began := path.Join(dir, prefix+"."+rand.Text()), time.Now()
		if err := fs.Replace(ctx, file, nil); err != nil {
			return "", err
		}
		alone, err := isAlone(ctx, fs, file, prefix)
		if alone && time.Since(began) < lockLifetime/4 {
			return file, nil
		}
		if release(ctx, fs, file); err == nil {
			err = sleep(ctx, mathrand.N(longest))
		}
		if err != nil {
			return "", err
		}
	}
	return "", fault.New(fault.Conflict, "another statement has been creating, replacing or dropping it for over %s; try again", lockWait)
}

// isAlone also deletes the files of dead holders.
func isAlone(ctx context.Context, fs FS, file, prefix string) (bool, error) {
	all, err := fs.Describe(ctx, path.Dir(file))
	own := slices.IndexFunc(all, func(info Info) bool { return info.Name == path.Base(file) })
	if own < 0 {
		return false, err
	}
	for i, other := range all {
		switch theirs, _, _ := strings.Cut(other.Name, "."); {
		case all[own].Modified.Sub(other.Modified) > lockLifetime:
			release(ctx, fs, path.Join(path.Dir(file), other.Name))
		case i != own && (strings.HasPrefix(theirs, prefix) || strings.HasPrefix(prefix, theirs)):
			return false, nil
		}
	}
	return true, nil
}

func release(ctx context.Context, fs FS, file string) {
	if err := fs.Remove(ctx, file); err != nil {
		slog.Warn("a lock stays until it runs out", "error", err)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
