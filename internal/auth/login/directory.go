package login

import (
	"crypto/tls"
	"time"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/auth/users"
)

// directory is one version of the users file, arranged for look-up.
type directory struct {
	entries map[string]entry
	tokens  map[string]Login    // by hash
	keys    map[string]ownedKey // by id
}

type entry struct {
	principal    *auth.Principal
	passwordHash string
	passwordID   string // differs for every password that is set, even the same again
}

func parseDirectory(contents [][]byte) (*directory, error) {
	file, err := users.Parse(contents[0])
	if err != nil {
		return nil, err
	}
	d := &directory{entries: map[string]entry{}, tokens: map[string]Login{}, keys: map[string]ownedKey{}}
	for name, user := range file.Users {
		principal := &auth.Principal{Name: name, Admin: user.Admin, Grants: user.Grants}
		d.entries[name] = entry{principal, user.Password, users.HashToken(user.Password)[:32]}
		for _, key := range user.Keys {
			d.keys[key.ID] = ownedKey{key, principal}
		}
		for _, token := range user.Tokens {
			d.tokens[token.Hash] = Login{Name: name, Method: ByToken, Credential: token.Hash, Expires: token.Expires}
		}
	}
	return d, nil
}

func (d *directory) local(name string) (entry, bool) {
	if !users.IsLocal(name) {
		return entry{}, false
	}
	user, ok := d.entries[name]
	return user, ok
}

// principal is the one place that decides whether a login still holds.
func (d *directory) principal(login Login, connection *tls.ConnectionState) (*auth.Principal, error) {
	user, holds := d.local(login.Name)
	expires := login.Expires
	switch login.Method {
	case ByPassword:
		holds = holds && user.passwordID == login.Credential
	case ByToken:
		token := d.tokens[login.Credential]
		holds, expires = holds && token.Name == login.Name, token.Expires
	case ByCertificate:
		var named string
		named, expires = certified(connection)
		holds = holds && named == login.Name
	case ByOIDC:
		user.principal = d.oidcPrincipal(login)
		holds = user.principal != nil
	default:
		holds = false
	}
	if !holds {
		return nil, errEnded
	}
	if !expires.IsZero() && !time.Now().Before(expires) {
		return nil, errExpired
	}
	return user.principal, nil
}

// certified returns the name in a verified client certificate, and when that expires.
func certified(connection *tls.ConnectionState) (name string, expires time.Time) {
	if connection == nil || len(connection.VerifiedChains) == 0 {
		return "", time.Time{}
	}
	leaf := connection.VerifiedChains[0][0]
	return leaf.Subject.CommonName, leaf.NotAfter
}

func (d *directory) certificateLogin(connection *tls.ConnectionState) (Login, error) {
	name, _ := certified(connection)
	if name == "" {
		return Login{}, errNoCredentials
	}
	if _, ok := d.local(name); !ok {
		return Login{Method: ByCertificate}, refusef("the client certificate names %q, who is no user: %w", name, errNoCredentials)
	}
	return Login{Name: name, Method: ByCertificate}, nil
}

// admitOIDC keeps only the groups that mean something here, since an issuer may name hundreds.
func (d *directory) admitOIDC(login Login) (Login, error) {
	var listed []string
	for _, group := range login.Groups {
		if _, ok := d.entries[group]; ok {
			listed = append(listed, group)
		}
	}
	login.Groups = listed
	if _, ok := d.entries[login.Name]; !ok && len(listed) == 0 {
		return login, refusef("the token is valid, but neither %q nor any of its groups is in the users file", login.Name)
	}
	return login, nil
}

// oidcPrincipal joins the rights of a user and of its groups. It is nil if none is listed.
func (d *directory) oidcPrincipal(login Login) (joined *auth.Principal) {
	for _, name := range append([]string{login.Name}, login.Groups...) {
		if listed, ok := d.entries[name]; ok {
			if joined == nil {
				joined = &auth.Principal{Name: login.Name, Groups: login.Groups}
			}
			joined.Admin = joined.Admin || listed.principal.Admin
			joined.Grants = append(joined.Grants, listed.principal.Grants...)
		}
	}
	return joined
}
