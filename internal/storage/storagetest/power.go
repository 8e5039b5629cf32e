package storagetest

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"sync"

	"github.com/flightd/flightd/internal/storage"
)

// ErrPowerCut is the error of every operation after the power was cut.
var ErrPowerCut = errors.New("the power is cut")

// unsynced remembers how to undo what storage.FS does not promise to be durable.
type unsynced struct {
	mu     sync.Mutex
	open   map[string]bool              // files that were created, but not closed
	before map[string]map[string][]byte // by directory and path: the durable contents, or nil if there are none
}

// CutPowerAt fails the n-th operation from now on, and all after it, until Reboot.
// A cut at "Published" comes before the directory is synced.
func (f *Faulty) CutPowerAt(n int) {
	f.Track()
	f.Intercept(func(i int, _ Op) error {
		if i >= n {
			return ErrPowerCut
		}
		return nil
	})
}

// Track takes all that is stored as durable, and lets Reboot drop what is not
// from now on. It is for a test with a hook of its own.
func (f *Faulty) Track() {
	f.unsynced.Store(&unsynced{open: map[string]bool{}, before: map[string]map[string][]byte{}})
}

// Reboot ends injection and drops unsynced data: files that were not closed are
// empty, and a Replace, Remove or failed Publish is undone unless its directory was
// synced afterwards. No operation may be under way.
func (f *Faulty) Reboot() error {
	f.Intercept(nil)
	ctx, u := context.Background(), f.unsynced.Swap(nil)
	var errs []error
	for _, files := range u.before {
		for name, data := range files {
			if data == nil {
				errs = append(errs, f.FS.Remove(ctx, name))
			} else {
				errs = append(errs, f.FS.Replace(ctx, name, data))
			}
		}
	}
	for name := range u.open {
		errs = append(errs, f.FS.Replace(ctx, name, nil))
	}
	return errors.Join(errs...)
}

// track changes what Reboot undoes, if it is tracked at all.
func (f *Faulty) track(change func(*unsynced)) {
	if u := f.unsynced.Load(); u != nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		change(u)
	}
}

// willChange precedes a change of name that is not durable by itself.
func (f *Faulty) willChange(name string) {
	f.track(func(u *unsynced) {
		data, err := storage.ReadFile(context.Background(), f.FS, name)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			u.remember(name, data)
		}
	})
}

func (u *unsynced) remember(name string, data []byte) {
	dir := path.Dir(name)
	if u.before[dir] == nil {
		u.before[dir] = map[string][]byte{}
	}
	if _, known := u.before[dir][name]; !known {
		u.before[dir][name] = data
	}
}

// synced follows an operation that, unless it failed, made name and so its
// directory durable. It returns err.
func (f *Faulty) synced(name string, err error) error {
	if err == nil {
		f.track(func(u *unsynced) {
			delete(u.open, name)
			delete(u.before, path.Dir(name))
		})
	}
	return err
}
