package restclient

import (
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/rest"
)

// login proves requests, by a bearer token or else by a signature.
type login struct {
	token   string
	signer  rest.Signer
	keyFile string // holds the signer's keys, unless empty
}

var regionInHost = regexp.MustCompile(`(?:pre-)?([a-z]+-[a-z]+(?:-\d+)?)`)

func newLogin(o map[string]string, host string) (*login, error) {
	switch strings.ToLower(o["token.provider"]) {
	case "bear", "bearer": // Paimon spells it the first way
		if o["token"] == "" || strings.ContainsFunc(o["token"], unicode.IsControl) {
			return nil, fault.Invalidf("'token.provider' = 'bear' needs the option 'token', on one line")
		}
		return &login{token: o["token"]}, nil
	case "dlf":
		return newSigningLogin(o, host)
	}
	return nil, fault.Invalidf("a REST catalog needs the option 'token.provider', as 'bear' or 'dlf'")
}

func newSigningLogin(o map[string]string, host string) (*login, error) {
	l := &login{keyFile: o["dlf.token-path"], signer: rest.Signer{
		KeyID: o["dlf.access-key-id"], Secret: o["dlf.access-key-secret"], SecurityToken: o["dlf.security-token"],
		Region: o["dlf.region"], Algorithm: o["dlf.signing-algorithm"],
	}}
	s := &l.signer
	if found := regionInHost.FindStringSubmatch(host); found != nil {
		s.Region = cmp.Or(s.Region, found[1])
	}
	if strings.Contains(strings.ToLower(host), "dlfnext") {
		s.Algorithm = cmp.Or(s.Algorithm, rest.SignOpenAPI)
	}
	switch loader := o["dlf.token-loader"]; {
	case loader != "" && loader != "local_file":
		return nil, fault.Unsupportedf("'dlf.token-loader' = '%s'", loader)
	case l.keyFile == "" && (s.KeyID == "" || s.Secret == ""):
		return nil, fault.Invalidf("'token.provider' = 'dlf' needs 'dlf.access-key-id' and 'dlf.access-key-secret', or 'dlf.token-path'")
	case s.Algorithm != "" && s.Algorithm != rest.SignDefault && s.Algorithm != rest.SignOpenAPI:
		return nil, fault.Invalidf("option 'dlf.signing-algorithm' must be '%s' or '%s'", rest.SignDefault, rest.SignOpenAPI)
	case s.Region == "" && s.Algorithm != rest.SignOpenAPI:
		return nil, fault.Invalidf("'token.provider' = 'dlf' needs the option 'dlf.region'")
	}
	return l, nil
}

func (l *login) String() string {
	if l.token != "" {
		return "bearer token"
	}
	return "DLF access key"
}

// prove sets a request's proof, and returns the secrets that went into it.
func (l *login) prove(r *http.Request, body []byte) ([]string, error) {
	if l.token != "" {
		r.Header.Set("Authorization", "Bearer "+l.token)
		return []string{l.token}, nil
	}
	s, err := l.currentSigner()
	if err != nil {
		return nil, err
	}
	s.Sign(r, body, time.Now())
	return []string{r.Header.Get("Authorization"), s.Secret, s.SecurityToken}, nil
}

// currentSigner reads the file of keys each time, since something else renews it.
func (l *login) currentSigner() (rest.Signer, error) {
	s := l.signer
	if l.keyFile == "" {
		return s, nil
	}
	data, err := os.ReadFile(l.keyFile)
	if err != nil {
		return s, fault.New(fault.Denied, "the file that 'dlf.token-path' names cannot be read: %s", err.Error())
	}
	var keys struct {
		AccessKeyID, AccessKeySecret, SecurityToken string
		Expiration                                  time.Time
	}
	switch {
	case json.Unmarshal(data, &keys) != nil || keys.AccessKeyID == "" || keys.AccessKeySecret == "":
		return s, fault.New(fault.Denied, "the file that 'dlf.token-path' names is not JSON with AccessKeyId and AccessKeySecret")
	case !keys.Expiration.IsZero() && time.Now().After(keys.Expiration):
		return s, fault.New(fault.Denied, "the DLF token in 'dlf.token-path' expired at %s", keys.Expiration.Format(time.RFC3339))
	}
	s.KeyID, s.Secret, s.SecurityToken = keys.AccessKeyID, keys.AccessKeySecret, keys.SecurityToken
	return s, nil
}
