package flightsql

import (
	"context"

	"github.com/flightd/flightd/internal/auth"
)

// rightsOf returns a function that says what a call's user may do by now, or nil without logins.
func (s *service) rightsOf(ctx context.Context) func() (*auth.Principal, error) {
	if s.Logins == nil {
		return nil
	}
	return func() (*auth.Principal, error) {
		now, err := s.renewed(ctx)
		if err != nil {
			return nil, err
		}
		return callerOf(now).principal, nil
	}
}
