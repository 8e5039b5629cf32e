package rest

import (
	"crypto/subtle"
	"net/http"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

// MaxClockSkew is how far a signature's time may be from the server's.
const MaxClockSkew = 15 * time.Minute

// Signature is what a signed request claims.
type Signature struct {
	KeyID string
	proof string
	scope []string // nil for SignOpenAPI
}

// ParseSignature reads an Authorization header, and reports whether it is a DLF signature.
func ParseSignature(header string) (Signature, bool) {
	if claim, ok := strings.CutPrefix(header, openAPIScheme+" "); ok {
		id, proof, ok := strings.Cut(claim, ":")
		return Signature{KeyID: id, proof: proof}, ok
	}
	claim, isDefault := strings.CutPrefix(header, defaultScheme+" Credential=")
	credential, proof, hasProof := strings.Cut(claim, ",Signature=")
	parts := strings.Split(credential, "/")
	return Signature{KeyID: parts[0], proof: proof, scope: parts[1:]}, isDefault && hasProof && len(parts) == 5
}

// Proves reports whether r's method, path, query and headers were signed with secret. It takes
// any region. CheckTime and CheckBody complete the proof.
func (s Signature) Proves(r *http.Request, secret string) bool {
	hasBody := r.Header.Get("Content-MD5") != ""
	same := func(expected string) int { return subtle.ConstantTimeCompare([]byte(expected), []byte(s.proof)) }
	if s.scope == nil {
		return same(openAPISignature(r, hasBody, secret)) == 1
	}
	return same(defaultSignature(r, hasBody, secret, s.scope, FormEncode))|
		same(defaultSignature(r, hasBody, secret, s.scope, percentEncode)) == 1
}

// CheckTime refuses a request that was signed too long before or after now.
func (s Signature) CheckTime(r *http.Request, now time.Time) error {
	signed, err := time.Parse(dateLayout, r.Header.Get("x-dlf-date"))
	if s.scope == nil {
		signed, err = http.ParseTime(r.Header.Get("Date"))
	}
	if err != nil || now.Sub(signed).Abs() > MaxClockSkew {
		return fault.New(fault.Unauthenticated, "the signature's time is not within %s of the server's, %s; set the client's clock",
			MaxClockSkew, now.UTC().Format(time.RFC3339))
	}
	return nil
}

// CheckBody refuses a body that is not the signed one. A signature covers it only through Content-MD5.
func CheckBody(r *http.Request, body []byte) error {
	if claimed := r.Header.Get("Content-MD5"); (claimed != "" || len(body) > 0) && claimed != contentMD5(body) {
		return fault.New(fault.Unauthenticated, "the body does not match the signed Content-MD5")
	}
	return nil
}
