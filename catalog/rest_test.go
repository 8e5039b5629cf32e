package catalog

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
)

const testToken = "open-sesame"

// replies answers by path and query, with JSON.
type replies map[string]string

func (all replies) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, ok := all[r.URL.RequestURI()]
	if !ok && r.URL.Path != rest.ConfigPath {
		w.WriteHeader(http.StatusNotFound)
	}
	if reply == "" {
		reply = "{}"
	}
	fmt.Fprint(w, reply)
}

func restAt(t *testing.T, uri string, more map[string]string) *REST {
	options := map[string]string{"uri": uri, "token.provider": "bear", "token": testToken}
	maps.Copy(options, more)
	store, err := NewREST(t.Context(), "lake", options, cache.New(1<<20))
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func serving(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func wantRefusal(t *testing.T, err error, kind fault.Kind, words string) {
	t.Helper()
	if err == nil || fault.KindOf(err) != kind || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), testToken) {
		t.Errorf("got %v, want an error of kind %d with %q and without the token", err, kind, words)
	}
}

func TestRESTMergesItsConfigurationAndPages(t *testing.T) {
	pages := replies{
		"/v1/config?warehouse=w+h": `{"defaults": {"prefix": "no", "header.A": "no", "header.B": "b", "header.Authorization": "no"},
			"overrides": {"prefix": "p", "header.C": "c", "token": "no", "uri": "no"}}`,
		"/v1/p/databases":               `{"databases": ["b", "../up"], "nextPageToken": "x y"}`,
		"/v1/p/databases?pageToken=x+y": `{"databases": ["a"], "nextPageToken": null}`,
	}
	uri := serving(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := r.Header
		if got := h.Get("A") + h.Get("B") + h.Get("C") + h.Get("Authorization"); r.URL.Path != rest.ConfigPath && got != "abcBearer "+testToken {
			t.Errorf("the headers are %v", h)
		}
		pages.ServeHTTP(w, r)
	}))
	names, err := restAt(t, uri, map[string]string{"warehouse": "w h", "header.A": "a", "header.C": "no"}).Databases(t.Context())
	if want := []string{"a", "b", DefaultDatabase}; err != nil || !slices.Equal(names, want) {
		t.Errorf("got %v and %v, want %v", names, err, want)
	}
}

func TestRESTNamesItsFailures(t *testing.T) {
	var strays atomic.Int32
	elsewhere := serving(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	failing := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", elsewhere)
			w.WriteHeader(status)
			fmt.Fprintf(w, `{"message": "I got %s"}`, r.Header.Get("Authorization"))
		}
	}
	loop := `{"databases": ["a"], "nextPageToken": "1"}`
	for words, c := range map[string]struct {
		handler http.Handler
		kind    fault.Kind
	}{
		"bearer token, which is wrong or has expired": {failing(http.StatusUnauthorized), fault.Denied},
		"status 503: I got Bearer *** (7 attempts)":   {failing(http.StatusServiceUnavailable), fault.Unavailable},
		"redirects":        {failing(http.StatusTemporaryRedirect), fault.Unavailable},
		"has no warehouse": {failing(http.StatusNotFound), fault.Unavailable},
		"in a loop":        {replies{"/v1/databases": loop, "/v1/databases?pageToken=1": loop}, fault.Unavailable},
		"did not answer":   {http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), fault.Unavailable},
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			options := map[string]string{}
			if words == "did not answer" {
				options["request-timeout"] = "200 ms"
			}
			_, err := restAt(t, serving(t, c.handler), options).Databases(t.Context())
			if wantRefusal(t, err, c.kind, words); strays.Load() > 0 {
				t.Error("a redirect was followed")
			}
		})
	}
}

func TestRESTTrustsTheGivenAuthority(t *testing.T) {
	server := httptest.NewTLSServer(replies{"/v1/databases": ""})
	defer server.Close()
	_, err := restAt(t, server.URL, nil).Databases(t.Context())
	wantRefusal(t, err, fault.Unavailable, "is not trusted")
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := restAt(t, server.URL, map[string]string{"tls.ca-file": file}).Databases(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestRESTRefusesAnExpiredKeyFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "keys.json")
	store := restAt(t, serving(t, replies{"/v1/databases": ""}), map[string]string{"token.provider": "dlf", "dlf.region": "r", "dlf.token-path": file})
	listUntil := func(year int) error {
		keys := fmt.Sprintf(`{"AccessKeyId": "id", "AccessKeySecret": %q, "Expiration": "%d-01-01T00:00:00Z"}`, testToken, year)
		if err := os.WriteFile(file, []byte(keys), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := store.Databases(t.Context())
		return err
	}
	wantRefusal(t, listUntil(2001), fault.Denied, "expired at 2001")
	if err := listUntil(2999); err != nil {
		t.Error(err)
	}
}

// tableAt makes a table in dir/t whose column a partitions it.
func tableAt(t *testing.T, dir string) {
	table := &paimon.Table{FS: storagetest.Local(t, dir), Dir: "t"}
	def := paimon.Definition{Fields: []types.Field{{Name: "a", Type: types.StringType}, {Name: "b", Type: types.IntType}}, PartitionKeys: []string{"a"}}
	if err := table.Create(t.Context(), def); err != nil {
		t.Fatal(err)
	}
}

func describing(t *testing.T, allowed, config, token string, d rest.Table) (*paimon.Table, error) {
	body, _ := json.Marshal(d)
	uri := serving(t, replies{rest.ConfigPath: config, "/v1/databases/d/tables/t": string(body), "/v1/databases/d/tables/t/token": token})
	return restAt(t, uri, map[string]string{LocationsOption: allowed}).Table(t.Context(), "d", "t")
}

func TestRESTReachesOnlyAllowedLocations(t *testing.T) {
	allowed, other := t.TempDir(), t.TempDir()
	tableAt(t, allowed)
	tableAt(t, other)
	config := fmt.Sprintf(`{"overrides": {%q: %q, "warehouse": %[2]q}}`, LocationsOption, other)
	for _, path := range []string{
		"file://" + other + "/t", other + "/t", allowed + "/../" + filepath.Base(other) + "/t", allowed, "t", "", "s3://bucket/t",
	} {
		_, err := describing(t, allowed, config, "", rest.Table{Path: path})
		wantRefusal(t, err, fault.Denied, LocationsOption)
	}
	if err := os.Symlink(other+"/t", allowed+"/link"); err != nil {
		t.Fatal(err)
	}
	if _, err := describing(t, allowed, config, "", rest.Table{Path: allowed + "/link"}); err == nil {
		t.Error("a link led out of the allowed location")
	}
	_, err := describing(t, allowed, `{"defaults": {"data-token.enabled": "true"}}`,
		`{"token": {"s3.access-key": "a", "s3.secret-key": "`+testToken+`"}, "expiresAtMillis": 1000}`, rest.Table{Path: "s3://bucket/t"})
	wantRefusal(t, err, fault.Denied, "storage token that expired")
	_, err = describing(t, allowed, "", "", rest.Table{Path: allowed + "/t", Schema: rest.Schema{Options: map[string]string{"query-auth.enabled": "true"}}})
	wantRefusal(t, err, fault.Unsupported, "query-auth.enabled")
}

func TestOnlyAnExternalTableIsCommittedByFile(t *testing.T) {
	dir := t.TempDir()
	tableAt(t, dir)
	s := &paimon.Snapshot{ID: 1, BaseManifestList: "base", DeltaManifestList: "delta"}
	kept, err := describing(t, dir, "", "", rest.Table{Path: "file:" + dir + "/t"})
	if err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, kept.PublishSnapshot(t.Context(), s), fault.Unsupported, "without the REST catalog")
	external, err := describing(t, dir, "", "", rest.Table{Path: dir + "/t", IsExternal: true})
	if err == nil {
		err = external.PublishSnapshot(t.Context(), s)
	}
	if err != nil {
		t.Fatal(err)
	}
	if latest, err := external.LatestSnapshot(t.Context()); err != nil || !isSame(latest, s) {
		t.Errorf("the newest snapshot is %v: %v", latest, err)
	}
}

func TestPartitionStatisticsAreDifferences(t *testing.T) {
	fields := []types.Field{{Name: "a", Type: types.StringType}}
	table := &paimon.Table{Schema: &paimon.Schema{Fields: fields, PartitionKeys: []string{"a"}}}
	entry := func(kind paimon.EntryKind, value types.Value, rows, made int64) *paimon.Entry {
		return &paimon.Entry{
			Kind: kind, Partition: paimon.EncodeRow(fields, []types.Value{value}), TotalBuckets: 4,
			File: paimon.DataFile{Rows: rows, Size: 100 * rows, CreationTime: &made},
		}
	}
	got, err := partitionStatistics(table, []*paimon.Entry{
		entry(paimon.Delete, "x/y", 5, 1), entry(paimon.Delete, "x/y", 2, 2), entry(paimon.Add, nil, 1, 8), entry(paimon.Add, "x/y", 3, 9),
	})
	want := []rest.PartitionStatistics{
		{Spec: map[string]string{"a": "x/y"}, TotalBuckets: 4,
			Statistics: rest.Statistics{RecordCount: -4, FileSizeInBytes: -400, FileCount: -1, LastFileCreationTime: 9}},
		{Spec: map[string]string{"a": "__DEFAULT_PARTITION__"}, TotalBuckets: 4,
			Statistics: rest.Statistics{RecordCount: 1, FileSizeInBytes: 100, FileCount: 1, LastFileCreationTime: 8}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}
