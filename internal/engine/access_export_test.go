package engine

import "github.com/flightd/flightd/internal/auth"

// Procedures lets the access test find those that it does not cover.
var Procedures = procedures

// As returns another user's session on the same engine.
func (s *Session) As(user *auth.Principal) *Session { return s.engine.NewSession(user) }
