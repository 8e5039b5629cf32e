package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Listing packages compiles nothing, but fails if a target lacks one.
func TestEachTargetHasItsPackagesAndTheirLicences(t *testing.T) {
	t.Chdir("../..")
	for _, target := range targets {
		notices, err := target.notices()
		if err != nil {
			t.Fatalf("%s: %v", target, err)
		}
		for _, want := range []string{"== Go: LICENSE\n", "== github.com/spf13/cobra v", ": NOTICE.txt\n", "xxhash/LICENSE"} {
			if !bytes.Contains(notices, []byte(want)) {
				t.Errorf("%s: the notices lack %q", target, want)
			}
		}
		if bytes.Contains(notices, []byte("== github.com/cockroachdb/datadriven")) {
			t.Errorf("%s: the notices name a library that only tests use", target)
		}
	}
	if _, err := readAll(os.DirFS("."), manual); err != nil {
		t.Error(err)
	}
}

func TestLibraryWithoutALicenceIsRefused(t *testing.T) {
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "NOTICE"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := (module{root, []string{root}}).noticePaths(); err == nil || !strings.Contains(err.Error(), "no licence") {
		t.Errorf("got %v", err)
	}
}

func TestArchiveRecordsNothingOfTheMachine(t *testing.T) {
	committed := time.Unix(1e9, 0)
	archive, err := pack("folder", []file{{"flightd", 0o755, []byte("program")}}, committed)
	if err != nil {
		t.Fatal(err)
	}
	plain, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		t.Fatal(err)
	}
	entries := tar.NewReader(plain)
	h, err := entries.Next()
	if err != nil {
		t.Fatal(err)
	}
	content, err := io.ReadAll(entries)
	if err != nil || string(content) != "program" || h.Name != "folder/flightd" || h.Mode != 0o755 ||
		!h.ModTime.Equal(committed) || !plain.ModTime.IsZero() || h.Uid != 0 || h.Uname != "" {
		t.Errorf("got %+v with %q: %v", h, content, err)
	}
}
