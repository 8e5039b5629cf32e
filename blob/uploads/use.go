package uploads

import (
	"context"
	"log/slog"
	"sync"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/fault"
)

// Use is the uploads that one statement takes. It is safe for concurrent use.
type Use struct {
	store *Store
	user  string

	mu    sync.Mutex
	holds map[string]string // by id
}

// Use begins a statement's use, which must be ended. It costs nothing until an upload is taken.
func (s *Store) Use(user string) *Use { return &Use{store: s, user: user} }

// Take returns the record that a handle names, which stays until End.
func (u *Use) Take(ctx context.Context, text string) (blob.Descriptor, error) {
	s, dir := u.store, dirOf(u.user)
	h, err := s.unseal(u.user, text)
	if err != nil {
		return blob.Descriptor{}, err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.holds[h.id] == "" {
		err = u.hold(ctx, dir, h.id)
	}
	return blob.Descriptor{URI: s.fs.URI(dataPath(dir, h.id)), Offset: h.offset, Length: h.size}, err
}

func (u *Use) hold(ctx context.Context, dir, id string) error {
	hold, err := u.store.hold(ctx, dir, id)
	if err != nil {
		return err
	}
	exists, err := u.store.fs.Exists(ctx, dataPath(dir, id))
	if err == nil && !exists {
		err = fault.New(fault.NotFound, "the upload is gone: a statement has stored it, or it was discarded")
	}
	if err != nil {
		u.store.release(ctx, hold)
		return err
	}
	if u.holds == nil {
		u.holds = map[string]string{}
	}
	u.holds[id] = hold
	return nil
}

// End lets go of the uploads. If they are spent it deletes them, but for those that another statement is using.
func (u *Use) End(ctx context.Context, spent bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, hold := range u.holds {
		u.store.release(ctx, hold)
	}
	if !spent || len(u.holds) == 0 {
		return
	}
	wasTaken := func(id string, _ *listed) bool { return u.holds[id] != "" }
	if _, err := u.store.removeUnheld(context.WithoutCancel(ctx), dirOf(u.user), wasTaken); err != nil {
		slog.Warn("stored uploads stay until they expire", "error", err)
	}
}
