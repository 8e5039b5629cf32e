package users

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFileWithKeysIsNotForAllToRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users.json")
	err := Edit(t.Context(), path, func(f *File) error {
		user, err := f.Add("ada")
		user.CreateKey(0)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for mode, refused := range map[os.FileMode]bool{0o600: false, 0o440: false, 0o644: true} {
		if err := os.Chmod(path, mode); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); refused != (err != nil && strings.Contains(err.Error(), "access keys")) {
			t.Errorf("mode %o: %v", mode, err)
		}
	}
}
