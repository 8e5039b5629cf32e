package login

import "github.com/flightd/flightd/internal/auth"

// Rights returns what a user, with the groups of their Principal, may do now, or nil if the
// user is gone. It is for a proof that the server has sealed.
func (a *Authenticator) Rights(name string, groups []string) *auth.Principal {
	d := a.directory.current()
	if user, ok := d.local(name); ok {
		return user.principal
	}
	return d.oidcPrincipal(Login{Name: name, Groups: groups})
}
