package users

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

// AccessKey signs requests to the REST catalog. A signature can only be checked by making it
// again, so the secret itself is stored.
type AccessKey struct {
	ID      string    `json:"id"`
	Secret  string    `json:"secret"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
}

var keyIDShape = regexp.MustCompile(`^[A-Za-z0-9]+$`)

const minSecretBytes = 30

func (k AccessKey) check() error {
	if len(k.ID) < 16 || len(k.ID) > 64 || !keyIDShape.MatchString(k.ID) || len(k.Secret) < minSecretBytes {
		return fault.Invalidf("an access key needs an id of 16 to 64 letters and digits, and a secret of at least %d bytes", minSecretBytes)
	}
	return nil
}

// checkKeys makes sure that each key is well formed, and one user's.
func (f *File) checkKeys() error {
	owners := map[string]string{}
	for _, name := range f.Names() {
		for _, key := range f.Users[name].Keys {
			if err := key.check(); err != nil {
				return fmt.Errorf("user %q: %w", name, err)
			}
			if !IsLocal(name) {
				return fault.Invalidf("user %q logs in through OIDC, and takes no access key", name)
			}
			if other, taken := owners[key.ID]; taken {
				return fault.Invalidf("users %q and %q have the same access key", other, name)
			}
			owners[key.ID] = name
		}
	}
	return nil
}

// CreateKey adds an access key. A lifetime of 0 has no end.
func (u *User) CreateKey(lifetime time.Duration) AccessKey {
	now := time.Now().UTC()
	key := AccessKey{ID: "FD" + rand.Text()[:22], Secret: rand.Text()[:26] + rand.Text()[:26], Created: now.Truncate(time.Second)}
	if lifetime != 0 {
		key.Expires = now.Add(lifetime).Truncate(time.Millisecond)
	}
	u.Keys = append(u.Keys, key)
	return key
}

// RevokeKey removes an access key that the user has.
func (u *User) RevokeKey(id string) error {
	i := slices.IndexFunc(u.Keys, func(k AccessKey) bool { return k.ID == id })
	if i < 0 {
		return fault.New(fault.NotFound, "the user has no access key with that id; see `flightd user key list`")
	}
	u.Keys = slices.Delete(u.Keys, i, i+1)
	return nil
}
