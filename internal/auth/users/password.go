package users

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"

	"github.com/flightd/flightd/internal/fault"
)

// Bounds on a password's length.
const (
	MinPasswordBytes = 8
	MaxPasswordBytes = 1024
)

// Argon2id at OWASP's recommended cost. Every hash has the same, so that the time of a failed
// login does not tell whether the user exists.
const (
	hashKiB    = 19 << 10
	hashPasses = 2
	saltBytes  = 16
	keyBytes   = 32
)

var hashPrefix = fmt.Sprintf("$argon2id$v=%d$m=%d,t=%d,p=1$", argon2.Version, hashKiB, hashPasses)

type passwordHash struct{ salt, key []byte }

func deriveKey(password string, salt []byte) []byte {
	return argon2.IDKey([]byte(password), salt, hashPasses, hashKiB, 1, keyBytes)
}

// HashPassword returns a salted hash in the PHC string format.
func HashPassword(password string) (string, error) {
	if len(password) < MinPasswordBytes || len(password) > MaxPasswordBytes {
		return "", fault.Invalidf("a password has %d to %d bytes", MinPasswordBytes, MaxPasswordBytes)
	}
	if IsToken(password) {
		return "", fault.Invalidf("this password has the form of a token; choose another")
	}
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // never fails
	encode := base64.RawStdEncoding.EncodeToString
	return hashPrefix + encode(salt) + "$" + encode(deriveKey(password, salt)), nil
}

func parseHash(text string) (passwordHash, error) {
	rest, known := strings.CutPrefix(text, hashPrefix)
	saltText, keyText, _ := strings.Cut(rest, "$")
	salt, saltErr := base64.RawStdEncoding.DecodeString(saltText)
	key, keyErr := base64.RawStdEncoding.DecodeString(keyText)
	if !known || saltErr != nil || keyErr != nil || len(salt) != saltBytes || len(key) != keyBytes {
		return passwordHash{}, fault.Invalidf("the password is not a hash that `flightd user` wrote")
	}
	return passwordHash{salt, key}, nil
}

// CheckPassword tells whether a password has the hash. It takes as long if the hash is empty.
func CheckPassword(hash, password string) bool {
	parsed, _ := parseHash(hash) // no key matches none
	return subtle.ConstantTimeCompare(deriveKey(password, parsed.salt), parsed.key) == 1
}
