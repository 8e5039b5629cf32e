package users

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

// Token is a bearer token. Its secret is random, so a fast hash hides it.
type Token struct {
	Name    string    `json:"name"`
	Hash    string    `json:"sha256"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
}

var (
	secretShape    = regexp.MustCompile(`^flightd_[A-Z2-7]+$`)
	tokenHashShape = regexp.MustCompile(`^[0-9a-f]+$`)
)

// IsToken tells whether text has the form of a token's secret.
func IsToken(text string) bool {
	return len(text) == len("flightd_")+52 && secretShape.MatchString(text)
}

// HashToken returns the Hash of the token with this secret.
func HashToken(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func (t Token) check() error {
	if err := CheckName(t.Name); err != nil {
		return fmt.Errorf("token %q: %w", t.Name, err)
	}
	if len(t.Hash) != 2*sha256.Size || !tokenHashShape.MatchString(t.Hash) {
		return fault.Invalidf("token %q has no SHA-256 hash", t.Name)
	}
	return nil
}

// CreateToken adds a token and returns its secret. A lifetime of 0 has no end.
func (u *User) CreateToken(name string, lifetime time.Duration) (secret string, err error) {
	if slices.ContainsFunc(u.Tokens, named(name)) {
		return "", fault.New(fault.Exists, "the user has a token %q already; revoke it or choose another name", name)
	}
	secret = "flightd_" + rand.Text()[:26] + rand.Text()[:26]
	now := time.Now().UTC()
	token := Token{Name: name, Hash: HashToken(secret), Created: now.Truncate(time.Second)}
	if lifetime != 0 {
		token.Expires = now.Add(lifetime).Truncate(time.Millisecond)
	}
	u.Tokens = append(u.Tokens, token)
	return secret, nil
}

// RevokeToken removes a token that the user has.
func (u *User) RevokeToken(name string) error {
	if !slices.ContainsFunc(u.Tokens, named(name)) {
		return fault.New(fault.NotFound, "the user has no token of that name; see `flightd user token list`")
	}
	u.Tokens = slices.DeleteFunc(u.Tokens, named(name))
	return nil
}

func named(name string) func(Token) bool { return func(t Token) bool { return t.Name == name } }
