package uploads

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

const (
	tendInterval = time.Minute
	// holdTime is how long a hold lasts unless it is renewed. It allows for clocks that differ.
	holdTime = 10 * time.Minute
)

// hold protects an upload until the path that it returns is released.
func (s *Store) hold(ctx context.Context, dir, id string) (string, error) {
	hold := holdPath(dir, id, rand.Text())
	if err := s.fs.Replace(ctx, hold, nil); err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds[hold] = true
	return hold, nil
}

func (s *Store) release(ctx context.Context, hold string) {
	s.mu.Lock()
	delete(s.holds, hold)
	s.mu.Unlock()
	_ = s.fs.Remove(context.WithoutCancel(ctx), hold) // else it goes stale
}

func (s *Store) holding() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.holds))
}

func (s *Store) isOwn(hold string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holds[hold]
}

func (s *Store) renewHolds(ctx context.Context) (err error) {
	for _, hold := range s.holding() {
		if err = errors.Join(err, s.fs.Replace(ctx, hold, nil)); !s.isOwn(hold) { // it was released meanwhile
			s.release(ctx, hold)
		}
	}
	return err
}

// anyFresh reports whether one of some files has changed within holdTime, or may have.
func (s *Store) anyFresh(ctx context.Context, files []string) bool {
	return slices.ContainsFunc(files, func(file string) bool {
		changed, err := s.fs.Modified(ctx, file)
		if err != nil {
			return !errors.Is(err, fs.ErrNotExist)
		}
		return s.now().Sub(changed) < holdTime || s.isOwn(file)
	})
}

// removeUnheld deletes a user's uploads that are unwanted and that nobody holds, and returns how many were whole.
func (s *Store) removeUnheld(ctx context.Context, dir string, unwanted func(id string, u *listed) bool) (removed int64, err error) {
	found, err := s.list(ctx, dir)
	for id, u := range found {
		// A listing may miss the files of an upload that ends meanwhile, so one that looks unfinished must also be old.
		if !unwanted(id, u) || s.anyFresh(ctx, u.holds) || u.expires.IsZero() && s.anyFresh(ctx, u.files) {
			continue
		}
		for _, file := range slices.Concat(u.files, u.holds) {
			err = errors.Join(err, s.fs.Remove(ctx, file))
		}
		if !u.expires.IsZero() {
			removed++
		}
	}
	return removed, err
}

// Discard deletes a user's uploads that are not in use, and returns their number.
func (s *Store) Discard(ctx context.Context, user string) (int64, error) {
	return s.removeUnheld(ctx, dirOf(user), func(string, *listed) bool { return true })
}

// sweep deletes every user's abandoned uploads.
func (s *Store) sweep(ctx context.Context) error {
	began := s.now()
	dirs, err := s.fs.List(ctx, rootDir)
	for _, dir := range dirs {
		if dir.IsDir && !dir.IsLink {
			_, failure := s.removeUnheld(ctx, path.Join(rootDir, dir.Name), func(_ string, u *listed) bool { return u.expires.Before(began) })
			err = errors.Join(err, failure)
		}
	}
	return err
}

// repeat runs a task at once, and then at each tendInterval until ctx ends.
func repeat(ctx context.Context, task func(context.Context) error, complaint string) {
	run := func() (err error) {
		defer fault.Recover(&err)
		return task(ctx)
	}
	for ctx.Err() == nil {
		if err := run(); err != nil && ctx.Err() == nil {
			slog.Warn(complaint, "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(tendInterval):
		}
	}
}
