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
	engine  *Engine
	catalog catalog.Catalog

	mu       sync.Mutex
	database string
	options  map[string]string
}

// NewSession returns a user's session in the default database. It keeps the grants that the
// user has now, as do its statements.
func (e *Engine) NewSession(user *auth.Principal) *Session {
	return &Session{
		engine: e, catalog: catalog.For(e.store, user), database: catalog.DefaultDatabase, options: map[string]string{},
	}
}

// Catalog returns what the session's user may see.
func (s *Session) Catalog() catalog.Catalog { return s.catalog }

// Principal returns the session's user.
func (s *Session) Principal() *auth.Principal { return s.catalog.Principal() }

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
	return planner.Planner{Catalog: s.catalog, Database: s.database, Options: options, Queries: s, BlobURL: s.blobURL()}
}

// Use makes an existing database the current one.
func (s *Session) Use(ctx context.Context, database string) error {
	database, err := s.catalog.Database(ctx, database)
	if err != nil {
		return err
	}
	s.StayIn(database)
	return nil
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
