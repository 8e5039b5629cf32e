// Package corpustest finds the conformance corpus, which lies beside the
// checkout in ../shared/corpus. Tests that use it carry the build tag interop.
package corpustest

import (
	"os"
	"path/filepath"
	"testing"
)

// Path returns the absolute path of a file or directory of the corpus, and
// fails the test if it is absent. The corpus is shared: write only to copies.
func Path(t testing.TB, elem ...string) string {
	t.Helper()
	path := filepath.Join(checkout(t), "..", "shared", "corpus", filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("this test needs the conformance corpus: %v", err)
	}
	return path
}

func checkout(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("no go.mod above the test's directory")
	return ""
}
