package rest

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// That Java and pypaimon sign in the same way is tested in interop/test_rest.py.
func TestASignatureCoversTheWholeRequest(t *testing.T) {
	now, body := time.Now(), []byte(`{"name":"a"}`)
	for _, algorithm := range []string{SignDefault, SignOpenAPI} {
		holds := func(signed, sent []byte, secret string, at time.Time, change func(*http.Request)) bool {
			r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, Path("p", "a b+c")+"?x=1+%2B", nil)
			Signer{KeyID: "id", Secret: secret, Region: "r", Algorithm: algorithm}.Sign(r, signed, at)
			change(r)
			s, ok := ParseSignature(r.Header.Get("Authorization"))
			return ok && s.KeyID == "id" && s.Proves(r, "secret") && s.CheckTime(r, now) == nil && CheckBody(r, sent) == nil
		}
		nothing := func(*http.Request) {}
		if !holds(body, body, "secret", now, nothing) || !holds(nil, nil, "secret", now.Add(-14*time.Minute), nothing) {
			t.Errorf("%s: a right signature is refused", algorithm)
		}
		for what, held := range map[string]bool{
			"another secret": holds(body, body, "other", now, nothing),
			"an old time":    holds(body, body, "secret", now.Add(-16*time.Minute), nothing),
			"a future time":  holds(body, body, "secret", now.Add(16*time.Minute), nothing),
			"another body":   holds(body, []byte("{}"), "secret", now, nothing),
			"an added body":  holds(nil, body, "secret", now, nothing),
			"a lost body":    holds(body, nil, "secret", now, func(r *http.Request) { r.Header.Del("Content-MD5") }),
			"another digest": holds(body, []byte("{}"), "secret", now, func(r *http.Request) { r.Header.Set("Content-MD5", contentMD5([]byte("{}"))) }),
			"another method": holds(nil, nil, "secret", now, func(r *http.Request) { r.Method = http.MethodDelete }),
			"another path":   holds(nil, nil, "secret", now, func(r *http.Request) { r.RequestURI = Path("p", "a b c") }),
			"another query":  holds(nil, nil, "secret", now, func(r *http.Request) { r.URL.RawQuery = "x=2" }),
		} {
			if held {
				t.Errorf("%s: the signature holds with %s", algorithm, what)
			}
		}
	}
}
