package restserver_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/catalog/restserver"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/rest"
	"github.com/flightd/flightd/internal/storage"
)

const (
	tables = "/v1/paimon/databases/default/tables"
	table  = tables + "/t"
)

type object = map[string]any

type fixture struct {
	*testing.T
	restserver.Server
	dir string
}

// serve opens a warehouse, and an empty second one named "other".
func serve(t *testing.T, dir string, readOnly bool) fixture {
	open := func(dir string) (storage.FS, *catalog.Filesystem) {
		fs, err := storage.NewLocal(dir)
		if err != nil {
			t.Fatal(err)
		}
		return fs, catalog.NewFilesystem(fs, cache.New(16<<20))
	}
	fs, main := open(dir)
	_, other := open(t.TempDir())
	e := engine.New(engine.Config{
		Catalog: main, Others: []catalog.Store{other.Named("other")}, FS: fs, Budget: memory.NewBudget(1 << 30), ReadOnly: readOnly,
	})
	t.Cleanup(e.Close)
	return fixture{t, restserver.Server{Engine: e}, dir}
}

// withTable has a table t with one snapshot.
func withTable(t *testing.T) fixture {
	f := serve(t, t.TempDir(), false)
	f.sql("CREATE TABLE t (id INT)")
	f.sql("INSERT INTO t VALUES (1)")
	return f
}

func (f fixture) sql(text string) {
	f.Helper()
	st, err := f.Engine.NewSession(auth.Everyone).Prepare(f.Context(), text)
	if err == nil {
		_, err = st.Execute(f.Context(), nil)
	}
	if err != nil {
		f.Fatal(err)
	}
}

// send makes a call that must end with a status, and returns the reply.
func (f fixture) send(status int, method, path string, body any) (reply object) {
	f.Helper()
	data, ok := body.([]byte)
	if !ok {
		data, _ = json.Marshal(body)
	}
	w := httptest.NewRecorder()
	f.ServeHTTP(w, httptest.NewRequestWithContext(f.Context(), method, path, bytes.NewReader(data)))
	decoder := json.NewDecoder(w.Body)
	decoder.UseNumber()
	err := decoder.Decode(&reply)
	if err != nil || w.Code != status || status != http.StatusOK && fmt.Sprint(reply["code"]) != fmt.Sprint(status) {
		f.Errorf("%s %s %.200s: got %d %v (%v), want %d", method, path, data, w.Code, reply, err, status)
	}
	return reply
}

func (f fixture) get(path string) object { f.Helper(); return f.send(200, "GET", path, nil) }

func (f fixture) latest() object { return f.get(table + "/snapshots/LATEST")["snapshot"].(object) }

// next is a commit that repeats snapshot 1 as snapshot 2, with some keys changed.
func (f fixture) next(changes object) object {
	s := f.get(table + "/snapshots/1")["snapshot"].(object)
	request := object{"tableId": f.get(table)["id"], "baseSnapshotUuid": s["uuid"], "snapshot": s}
	s["id"], s["uuid"], s["commitUser"] = 2, "second", "flink"
	maps.Copy(s, changes)
	return request
}

func creation(name string, options object) object {
	return object{
		"identifier": object{"database": "default", "object": name},
		"schema":     object{"fields": []object{{"id": 0, "name": "id", "type": "INT"}}, "options": options},
	}
}

func TestCommitKeepsUnknownKeys(t *testing.T) {
	f := withTable(t)
	if reply := f.send(200, "POST", table+"/commit", f.next(object{"later": []int64{1<<62 + 1}})); reply["success"] != true {
		t.Fatal(reply)
	}
	stored, _ := os.ReadFile(filepath.Join(f.dir, "default.db/t/snapshot/snapshot-2"))
	served := f.get(table + "/snapshot")["snapshot"].(object)["snapshot"].(object)
	if !strings.Contains(string(stored), "4611686018427387905") || fmt.Sprint(served["later"]) != "[4611686018427387905]" {
		t.Errorf("stored %s, served %v", stored, served)
	}
	f.sql("INSERT INTO t VALUES (2)")
	if s := f.latest(); fmt.Sprint(s["id"], s["totalRecordCount"]) != "32" {
		t.Errorf("our next commit is %v", s)
	}
}

func TestBadCommitsChangeNothing(t *testing.T) {
	f := withTable(t)
	for _, changes := range []object{
		{"baseManifestList": "../../u/manifest/list"}, {"indexManifest": "/etc/passwd"}, {"statistics": "file:x"},
		{"changelogManifestList": `..\x`}, {"deltaManifestList": "absent"}, {"schemaId": 7}, {"commitKind": "X"},
		{"commitUser": nil}, {"id": "2"}, {"version": 99}, {"indexManifest": "../x", "indexmanifest": ""},
	} {
		f.send(400, "POST", table+"/commit", f.next(changes))
	}
	stale, foreign := f.next(nil), f.next(nil)
	stale["baseSnapshotUuid"], foreign["tableId"] = "rolled back", "another"
	for _, lost := range []object{stale, f.next(object{"id": 1}), f.next(object{"id": 3}), f.next(object{"id": -1})} {
		if reply := f.send(200, "POST", table+"/commit", lost); reply["success"] != false {
			t.Errorf("%v was taken", lost)
		}
	}
	f.send(404, "POST", table+"/commit", foreign)
	f.send(400, "POST", table+"/commit", []byte("{"))
	f.send(413, "POST", table+"/commit", make([]byte, 16<<20+1))
	if s := f.latest(); fmt.Sprint(s["id"]) != "1" {
		t.Errorf("the newest snapshot is %v", s)
	}
}

func TestOneOfRacingCommitsWins(t *testing.T) {
	first := withTable(t)
	servers := []fixture{first, serve(t, first.dir, false)}
	var racers sync.WaitGroup
	var won atomic.Int32
	for i := range 8 {
		racers.Go(func() {
			f := servers[i%2]
			request, manifests := f.next(nil), filepath.Join(f.dir, "default.db/t/manifest")
			s, own := request["snapshot"].(object), fmt.Sprint("list-", i)
			if err := os.Link(filepath.Join(manifests, s["deltaManifestList"].(string)), filepath.Join(manifests, own)); err != nil {
				t.Error(err)
			}
			if s["deltaManifestList"] = own; f.send(200, "POST", table+"/commit", request)["success"] == true {
				won.Add(1)
			}
		})
	}
	if racers.Wait(); won.Load() != 1 {
		t.Errorf("%d commits won", won.Load())
	}
}

func TestIDsFollowTheTable(t *testing.T) {
	f := withTable(t)
	id, late := f.get(table)["id"], f.next(nil)
	f.sql("ALTER TABLE t ADD COLUMN v INT")
	f.sql("ALTER TABLE t RENAME TO u")
	f.sql("CREATE TABLE t (id INT)")
	if found := f.get(fmt.Sprint("/v1/paimon/tables/id/", id)); found["name"] != "u" || f.get(table)["id"] == id {
		t.Errorf("the id leads to %v", found)
	}
	f.send(404, "POST", table+"/commit", late)
	if got, want := f.get(table)["path"], "file://"+filepath.Join(f.dir, "default.db/t"); got != want {
		t.Errorf("the path is %v, want %v", got, want)
	}
}

func TestNothingLeadsOutOfATable(t *testing.T) {
	f := withTable(t)
	for _, name := range []string{"../x", "a/b", ".", "", "t$branch_x", "file:x"} {
		f.send(400, "POST", tables, creation(name, nil))
		f.send(400, "POST", "/v1/paimon/databases", object{"name": name})
		f.send(400, "POST", "/v1/paimon/tables/rename", rest.Rename{
			Source: rest.Identifier{Database: "default", Object: "t"}, Destination: rest.Identifier{Database: "default", Object: name},
		})
	}
	for _, name := range []string{"..%2Fx", "..", "t%24branch_..%2F..", "t%24files", "t/tags/..%2F..%2Fx", "t/snapshots/..%2Fx"} {
		f.send(404, "GET", tables+"/"+name, nil)
	}
	for key, status := range map[string]int{"path": 400, "branch": 400, "data-file.external-paths": 501, "data-file.path-directory": 501} {
		f.send(status, "POST", tables, creation("x", object{key: "/elsewhere"}))
		f.send(status, "POST", tables, creation("x", object{key: "/elsewhere", "type": "format-table"}))
		f.send(status, "POST", table, object{"changes": []object{{"action": "setOption", "key": key, "value": "/elsewhere"}}})
	}
	f.send(400, "POST", table+"/tags", object{"tagName": "../x"})
	f.send(400, "POST", table+"/branches", object{"branch": "../x"})
	f.send(400, "POST", table+"/consumers/reset", object{"consumerId": "/../../snapshot/snapshot-1"})
	f.send(501, "POST", "/v1/paimon/databases/default/register", object{"path": f.dir})
	if token := f.get(table + "/token")["token"].(object); len(token) > 0 {
		t.Errorf("the token holds %v", token)
	}
}

func TestPagesAndPatterns(t *testing.T) {
	f := serve(t, t.TempDir(), false)
	for _, name := range []string{"a_1", "a_2", "ab3", "b", "c"} {
		f.send(200, "POST", tables, creation(name, nil))
	}
	f.send(200, "POST", tables, object{"identifier": object{"object": "files"}, "schema": object{"options": object{"type": "object-table"}}})
	for query, want := range map[string]string{
		"":                        "[[a_1 a_2] [ab3 b] [c files]]",
		"tableNamePattern=a_%25":  "[[a_1 a_2] [ab3]]",
		`tableNamePattern=a\_%25`: "[[a_1 a_2]]",
		"tableNamePattern=a.%25":  "[[]]",
		"tableType=object-table":  "[[files]]",
	} {
		var pages []any
		for token := any(""); token != nil; {
			reply := f.get(fmt.Sprint(tables, "?maxResults=2&", query, "&pageToken=", token))
			pages, token = append(pages, reply["tables"]), reply["nextPageToken"]
		}
		if got := fmt.Sprint(pages); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
	f.send(400, "GET", tables+"?pageToken=*", nil)
}

func TestEachWarehouseIsItsOwnCatalog(t *testing.T) {
	f := withTable(t)
	const others = "/v1/other/databases/default/tables"
	if config := f.get("/v1/config?warehouse=other"); config["overrides"].(object)["prefix"] != "other" {
		t.Fatal(config)
	}
	f.send(400, "GET", "/v1/config?warehouse=absent", nil)
	f.send(200, "POST", others, creation("t", nil))
	f.send(404, "GET", others+"/t/snapshot", nil)
	f.send(200, "DELETE", others+"/t", nil)
	f.send(404, "GET", others+"/t", nil)
	f.get(table + "/snapshot")
}

func TestReadOnlyRefusesEveryChange(t *testing.T) {
	f := serve(t, withTable(t).dir, true)
	for _, call := range []string{
		"POST /v1/paimon/databases", "POST /v1/paimon/databases/default", "POST " + tables, "POST " + table, "DELETE " + table,
		"POST " + table + "/commit", "POST " + table + "/tags", "POST " + table + "/rollback", "POST " + table + "/consumers/reset",
	} {
		method, path, _ := strings.Cut(call, " ")
		f.send(403, method, path, f.next(nil))
	}
	if got := f.get(tables)["tables"].([]any); !slices.Equal(got, []any{"t"}) {
		t.Errorf("the tables are %v", got)
	}
}
