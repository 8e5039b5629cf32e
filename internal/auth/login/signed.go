package login

import (
	"net/http"
	"time"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/auth/users"
	"github.com/flightd/flightd/internal/rest"
)

// BySignature is good for one request, and starts no session.
const BySignature Method = "signature"

var errWrongSignature = refusef("the access key is unknown or was revoked, or the signature was made with another secret")

// ownedKey is an access key with its user.
type ownedKey struct {
	users.AccessKey
	owner *auth.Principal
}

// CatalogRequest is Request, but also takes a DLF signature. The caller must then check
// the body with rest.CheckBody.
func (a *Authenticator) CatalogRequest(r *http.Request) (*auth.Principal, error) {
	signature, signed := rest.ParseSignature(r.Header.Get("Authorization"))
	if !signed {
		return a.Request(r)
	}
	key, known := a.directory.current().keys[signature.KeyID]
	login, now := Login{Method: BySignature}, time.Now()
	if known {
		login.Name = key.owner.Name
	}
	err := signature.CheckTime(r, now)
	switch proven := signature.Proves(r, key.Secret); { // an unknown key takes as long
	case !proven || !known:
		err = errWrongSignature
	case !key.Expires.IsZero() && !now.Before(key.Expires):
		err = refusef("the access key has expired")
	case err == nil:
		return key.owner, nil
	}
	a.failures.note(r.RemoteAddr, login, err)
	return nil, err
}
