// Package users is the users file: who may log in, with what, and with which grants.
//
// Of passwords and tokens the file holds only hashes; access keys are its only secrets. It is replaced
// whole, under a lock, so a reader sees one edit or the next and no edit is lost.
package users

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/fault"
)

const (
	version = 1
	// MaxNameBytes bounds the name of a user, a group or a token.
	MaxNameBytes = 256
)

// A name with one of these prefixes holds rights for those whom an OIDC issuer vouches for, and
// no credentials. A local name has no colon, so neither can pass for the other.
const (
	OIDCPrefix  = "oidc:"
	GroupPrefix = "group:"
)

// File is the content of a users file.
type File struct {
	Version int              `json:"version"`
	Users   map[string]*User `json:"users"`
}

// User is one entry.
type User struct {
	Admin    bool         `json:"admin,omitempty"`
	Grants   []auth.Grant `json:"grants,omitempty"`
	Password string       `json:"password,omitempty"` // as HashPassword gives it
	Tokens   []Token      `json:"tokens,omitempty"`
	Keys     []AccessKey  `json:"accessKeys,omitempty"`
}

// Parse reads a file's content, and refuses all of it if any part is wrong.
func Parse(data []byte) (*File, error) {
	var head struct{ Version int }
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, err
	}
	if head.Version != version {
		return nil, fmt.Errorf("it has version %d, and this flightd reads version %d", head.Version, version)
	}
	// A null among grants would be decoded as the zero grant, which reads everything.
	var grants struct {
		Users map[string]struct{ Grants []*string }
	}
	if err := json.Unmarshal(data, &grants); err != nil {
		return nil, err
	}
	for name, user := range grants.Users {
		if slices.Contains(user.Grants, nil) {
			return nil, fmt.Errorf("user %q: a grant is null", name)
		}
	}
	file := &File{}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // a misspelt "expires" must not mean never
	if err := decoder.Decode(file); err != nil {
		return nil, err
	}
	if file.Users == nil {
		return nil, errors.New(`it has no "users"`)
	}
	return file, file.check()
}

func (f *File) check() error {
	owners := map[string]string{}
	for _, name := range f.Names() {
		user := f.Users[name]
		if err := user.check(name); err != nil {
			return fmt.Errorf("user %q: %w", name, err)
		}
		for _, token := range user.Tokens {
			if other, taken := owners[token.Hash]; taken {
				return fault.Invalidf("users %q and %q have the same token", other, name)
			}
			owners[token.Hash] = name
		}
	}
	return f.checkKeys()
}

func (u *User) check(name string) error {
	if u == nil {
		return fault.Invalidf("the entry is null")
	}
	if name == auth.Everyone.Name {
		return fault.Invalidf("the name is kept for servers without logins")
	}
	if IsLocal(name) && strings.Contains(name, ":") {
		return fault.Invalidf("only a name that starts with %s or %s may have a colon", OIDCPrefix, GroupPrefix)
	}
	if err := CheckName(name); err != nil {
		return err
	}
	if !IsLocal(name) && (u.Password != "" || len(u.Tokens) > 0) {
		return fault.Invalidf("it logs in through OIDC, and takes no password or token")
	}
	if u.Password != "" {
		if _, err := parseHash(u.Password); err != nil {
			return err
		}
	}
	for _, token := range u.Tokens {
		if err := token.check(); err != nil {
			return err
		}
	}
	return nil
}

// IsLocal tells a user with credentials of its own from an OIDC user or group.
func IsLocal(name string) bool {
	return !strings.HasPrefix(name, OIDCPrefix) && !strings.HasPrefix(name, GroupPrefix)
}

// CheckName refuses a name that would mislead in a log or a listing.
func CheckName(name string) error {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	if name == "" || name == OIDCPrefix || name == GroupPrefix || len(name) > MaxNameBytes ||
		!utf8.ValidString(name) || strings.ContainsFunc(name, unprintable) || name != strings.TrimSpace(name) {
		return fault.Invalidf("a name is 1 to %d bytes of printable text, with no space at either end", MaxNameBytes)
	}
	return nil
}

// Names returns the users' names in order.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.Users)) }

// Find returns a user who exists.
func (f *File) Find(name string) (*User, error) {
	if user, ok := f.Users[name]; ok {
		return user, nil
	}
	return nil, fault.New(fault.NotFound, "user %q not found%s", name, fault.Suggest(name, f.Names()))
}

// Add returns a new user, who has no credentials and no rights.
func (f *File) Add(name string) (*User, error) {
	if _, ok := f.Users[name]; ok {
		return nil, fault.New(fault.Exists, "user %q exists already", name)
	}
	f.Users[name] = &User{}
	return f.Users[name], nil
}

// Grant adds a grant, unless the user has it.
func (u *User) Grant(grant auth.Grant) {
	if !slices.Contains(u.Grants, grant) {
		u.Grants = append(u.Grants, grant)
	}
}

// Revoke removes a grant that the user has. It cuts no hole in a wider one.
func (u *User) Revoke(grant auth.Grant) error {
	if !slices.Contains(u.Grants, grant) {
		return fault.New(fault.NotFound, "the user has no grant %s; its grants are %v", grant, u.Grants)
	}
	u.Grants = slices.DeleteFunc(u.Grants, func(g auth.Grant) bool { return g == grant })
	return nil
}
