package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flightd/flightd/catalog/pvfs"
)

func TestCopyTrustsNoServer(t *testing.T) {
	for name, cause := range map[string]string{
		"../out": "cannot be a name", "..": "cannot be a name", "/out": "cannot be a name", "": "cannot be a name", "cut": "unexpected EOF",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !r.URL.Query().Has("list") {
				w.Header().Set("Content-Length", "9")
				_, _ = io.WriteString(w, "part")
			} else if err := json.NewEncoder(w).Encode(pvfs.Listing{Entry: pvfs.Entry{IsDir: true}, Entries: []pvfs.Entry{{Name: name}}}); err != nil {
				t.Error(err)
			}
		}))
		folder := t.TempDir()
		cmd := newRootCommand()
		cmd.SetArgs([]string{"fs", "cp", "-r", "--server", server.URL, "pvfs://c/d/t", filepath.Join(folder, "target")})
		err := cmd.ExecuteContext(t.Context())
		server.Close()
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gave %v", name, err)
		}
		_ = filepath.WalkDir(folder, func(path string, e os.DirEntry, err error) error {
			if err != nil || !e.IsDir() {
				t.Errorf("%q left %s: %v", name, path, err)
			}
			return nil
		})
	}
}

func TestCatEscapesForATerminal(t *testing.T) {
	var out strings.Builder
	if err := copyEscaped(&out, strings.NewReader("é\x1b[2J\nend")); err != nil || out.String() != "é\\x1b[2J\nend" {
		t.Errorf("got %q, %v", &out, err)
	}
}
