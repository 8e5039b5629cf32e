package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// openCatalogsFile opens a --catalogs file beside the warehouse "main", a link to it, and two secrets.
func openCatalogsFile(t *testing.T, name, content string) (*warehouseFlags, error) {
	dir := t.TempDir()
	for name, content := range map[string]string{name: content, "key": "hunter2\n", "main/key": "hunter2", "held/file": ""} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("main", filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	f := &warehouseFlags{dir: filepath.Join(dir, "main"), catalogsPath: filepath.Join(dir, name)}
	_, err := f.openCatalogs(t.Context(), nil)
	return f, err
}

const testStore = `"s3.endpoint": "http://127.0.0.1:1", "s3.access-key": "test", "s3.secret-key": "hunter2"`

func TestCatalogsFileTakesSecretsFromElsewhere(t *testing.T) {
	t.Setenv("LAKE_KEY", "ada")
	f, err := openCatalogsFile(t, "catalogs.json", `{"near": {"warehouse": "held"}, "lake": {
		"warehouse": "s3://lake/a", "s3.endpoint": "http://127.0.0.1:1", "s3.path.style.access": true,
		"s3.access-key": {"env": "LAKE_KEY"}, "s3.secret-key": {"file": "key"}}}`)
	if err != nil {
		t.Fatal(err)
	}
	near, lake := f.catalogs[0].options, f.catalogs[1].options
	if near["warehouse"] != filepath.Join(filepath.Dir(f.dir), "held") ||
		lake["s3.access-key"] != "ada" || lake["s3.secret-key"] != "hunter2" || lake["s3.path.style.access"] != "true" {
		t.Errorf("the options are %v and %v", near, lake)
	}
}

func TestCatalogsFileRefusals(t *testing.T) {
	for content, want := range map[string]string{
		``:                                  "line 1 is not valid JSON",
		"{\n\"a\": {\"token\": hunter2}}":   "line 2 is not valid JSON",
		`["hunter2"]`:                       "expected a JSON object",
		`{"a": "hunter2"}`:                  "expected a JSON object",
		`{"a": {}}`:                         `needs the option "warehouse"`,
		`{"Paimon": {"warehouse": "x"}}`:    "the name of --warehouse",
		`{"a.b": {"warehouse": "x"}}`:       "letters, digits",
		`{"a": {"warehous": "hunter2"}}`:    `did you mean "warehouse"?`,
		`{"a": {"metastore": "hive"}}`:      `metastore "hive"`,
		`{"a": {"warehouse": ["hunter2"]}}`: "expected text",
		`{"a": {"warehouse": "main/a.db"}}`: "overlaps",
		`{"a": {"warehouse": "link/x/y"}}`:  "overlaps",
		`{"a": {"warehouse": "."}}`:         "move it out",

		`{"a": {"warehouse": "x"}, "A": {"warehouse": "y"}}`:               "given twice",
		`{"a": {"warehouse": "x", "warehouse": "y"}}`:                      "given twice",
		`{"a": {"warehouse": "x"}, "b": {"warehouse": "x/"}}`:              "overlaps",
		`{"a": {"warehouse": {"env": "FLIGHTD_TEST_UNSET"}}}`:              "FLIGHTD_TEST_UNSET is not set",
		`{"a": {"warehouse": "x", "s3.secret-key": {"file": "link/key"}}}`: "move it out",
		`{"a": {"metastore": "rest", "dlf.token-path": "link/key"}}`:       "move it out",

		`{"a": {"warehouse": "s3://b/x", ` + testStore + `}, "b": {"warehouse": "s3a://b/x/y", ` + testStore + `}}`: "overlaps",
	} {
		if _, err := openCatalogsFile(t, "catalogs.json", content); err == nil ||
			!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, not %q", content, err, want)
		}
	}
	if _, err := openCatalogsFile(t, "main/catalogs.json", `{}`); err == nil || !strings.Contains(err.Error(), "move it out") {
		t.Errorf("a file inside the warehouse gives %v", err)
	}
}
