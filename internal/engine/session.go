package engine

import (
	"context"
	"maps"
	"sync"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/planner"
)

// Session is the state that a client's statements share.
type Session struct {
	engine *Engine
	user   *auth.Principal

	mu       sync.Mutex
	current  catalog.Catalog
	database string
	options  map[string]string
}

// NewSession returns a user's session in the default database. It keeps the grants that the
// user has now, as do its statements.
func (e *Engine) NewSession(user *auth.Principal) *Session {
	return &Session{
		engine: e, user: user, current: e.catalogs.For(user), database: catalog.DefaultDatabase, options: map[string]string{},
	}
}

// Catalog returns what the session's user may see of the current catalog.
func (s *Session) Catalog() catalog.Catalog {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// Principal returns the session's user.
func (s *Session) Principal() *auth.Principal { return s.user }

// Database returns the database of names that give none.
func (s *Session) Database() string { return s.planner().Database }

// Options returns a copy of what was set.
func (s *Session) Options() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.options)
}

// planner returns a planner for the session as it is at this moment.
func (s *Session) planner() planner.Planner {
	s.mu.Lock()
	defer s.mu.Unlock()
	options := maps.Clone(s.options)
	maps.DeleteFunc(options, func(key, _ string) bool { return isDeliverySetting(key) })
	return planner.Planner{Catalog: s.current, Database: s.database, Options: options, Queries: s, BlobURL: s.blobURL()}
}

// Use makes an existing database of the current catalog the current one.
func (s *Session) Use(ctx context.Context, database string) error {
	return s.useIn(ctx, s.Catalog(), database)
}

func (s *Session) useIn(ctx context.Context, c catalog.Catalog, database string) error {
	database, err := c.Database(ctx, database)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current, s.database = c, database
	return nil
}

// UseCatalog goes to the default database of a catalog, unless the session is in that catalog.
func (s *Session) UseCatalog(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, err := s.current.In(name)
	if err == nil && c.Name() != s.current.Name() {
		s.current, s.database = c, catalog.DefaultDatabase
	}
	return err
}

// StayIn is Use for a database that may have gone. Names that give no database then fail.
func (s *Session) StayIn(database string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.database = database
}

// Set says how results are delivered, or overrides an option of every table that the session reads.
func (s *Session) Set(key, value string) error {
	if err := CheckSetting(key, value); err != nil {
		return err
	}
	if key == timeoutSetting {
		if err := s.engine.checkLowersTimeout(value); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.options[key] = value
	return nil
}

// Reset undoes Set for a key or, if it is empty, for all.
func (s *Session) Reset(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if key == "" {
		clear(s.options)
	}
	delete(s.options, key)
}
