package rest

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// The values of dlf.signing-algorithm.
const (
	SignDefault = "default"
	SignOpenAPI = "openapi"
)

const (
	defaultScheme   = "DLF4-HMAC-SHA256"
	openAPIScheme   = "acs"
	dateLayout      = "20060102T150405Z"
	unsignedPayload = "UNSIGNED-PAYLOAD"
	jsonType        = "application/json"
)

// Signer signs requests with an access key, as token.provider=dlf does.
type Signer struct {
	KeyID, Secret string
	SecurityToken string // may be empty
	Region        string
	Algorithm     string // SignOpenAPI, or else the default
}

// Sign sets the headers that prove r, whose body is given.
func (s Signer) Sign(r *http.Request, body []byte, now time.Time) {
	h := r.Header
	if len(body) > 0 {
		h.Set("Content-Type", jsonType)
		h.Set("Content-MD5", contentMD5(body))
	}
	tokenHeader := "x-dlf-security-token"
	if s.Algorithm == SignOpenAPI {
		tokenHeader = "x-acs-security-token"
	}
	if s.SecurityToken != "" {
		h.Set(tokenHeader, s.SecurityToken)
	}
	if s.Algorithm == SignOpenAPI {
		h.Set("Date", now.UTC().Format(http.TimeFormat))
		h.Set("Accept", jsonType)
		h.Set("x-acs-signature-method", "HMAC-SHA1")
		h.Set("x-acs-signature-nonce", rand.Text())
		h.Set("x-acs-signature-version", "1.0")
		h.Set("x-acs-version", "2026-01-18")
		h.Set("Authorization", openAPIScheme+" "+s.KeyID+":"+openAPISignature(r, len(body) > 0, s.Secret))
		return
	}
	date := now.UTC().Format(dateLayout)
	h.Set("x-dlf-date", date)
	h.Set("x-dlf-version", "v1")
	h.Set("x-dlf-content-sha256", unsignedPayload)
	scope := []string{date[:8], s.Region, "DlfNext", "aliyun_v4_request"}
	h.Set("Authorization", defaultScheme+" Credential="+s.KeyID+"/"+strings.Join(scope, "/")+
		",Signature="+defaultSignature(r, len(body) > 0, s.Secret, scope, FormEncode))
}

func contentMD5(body []byte) string {
	sum := md5.Sum(body)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func mac(algorithm func() hash.Hash, key []byte, text string) []byte {
	m := hmac.New(algorithm, key)
	m.Write([]byte(text))
	return m.Sum(nil)
}

// EncodedPath returns r's path as it is sent.
func EncodedPath(r *http.Request) string {
	if path, _, _ := strings.Cut(r.RequestURI, "?"); strings.HasPrefix(path, "/") {
		return path
	}
	return r.URL.EscapedPath()
}

func canonicalQuery(query url.Values, encode func(string) string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(query)) {
		if value := query.Get(key); value != "" {
			key += "=" + encode(value)
		}
		pairs = append(pairs, key)
	}
	return strings.Join(pairs, "&")
}

func defaultSignature(r *http.Request, hasBody bool, secret string, scope []string, encode func(string) string) string {
	path := strings.ReplaceAll(EncodedPath(r), "~", "%7E") // pypaimon signs the escape, and its HTTP library undoes it
	lines := []string{r.Method, path, canonicalQuery(r.URL.Query(), encode)}
	names := []string{"x-dlf-content-sha256", "x-dlf-date", "x-dlf-security-token", "x-dlf-version"}
	if hasBody { // else a client may send a Content-Type that it has not signed
		names = append([]string{"content-md5", "content-type"}, names...)
	}
	for _, name := range names {
		if values := r.Header.Values(name); len(values) > 0 {
			lines = append(lines, name+":"+values[0])
		}
	}
	digest := sha256.Sum256([]byte(strings.Join(append(lines, unsignedPayload), "\n")))
	key := []byte("aliyun_v4" + secret)
	for _, part := range scope {
		key = mac(sha256.New, key, part)
	}
	text := strings.Join([]string{defaultScheme, r.Header.Get("x-dlf-date"), strings.Join(scope, "/"), hex.EncodeToString(digest[:])}, "\n")
	return hex.EncodeToString(mac(sha256.New, key, text))
}

func openAPISignature(r *http.Request, hasBody bool, secret string) string {
	lines := []string{r.Method, r.Header.Get("Accept"), "", "", r.Header.Get("Date")}
	if hasBody {
		lines[2], lines[3] = r.Header.Get("Content-MD5"), r.Header.Get("Content-Type")
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if lower := strings.ToLower(name); strings.HasPrefix(lower, "x-acs-") {
			lines = append(lines, lower+":"+r.Header.Get(name))
		}
	}
	resource, _ := url.QueryUnescape(EncodedPath(r)) // net/http lets no bad escape through
	if query := r.URL.Query(); len(query) > 0 {
		resource += "?" + canonicalQuery(query, func(value string) string { return value })
	}
	return base64.StdEncoding.EncodeToString(mac(sha1.New, []byte(secret), strings.Join(append(lines, resource), "\n")))
}
