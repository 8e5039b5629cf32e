package users

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func add(name string) func(*File) error {
	return func(file *File) error {
		_, err := file.Add(name)
		return err
	}
}

func TestConcurrentEditsAllLand(t *testing.T) {
	const editors = 20
	path := filepath.Join(t.TempDir(), "users.json")
	var group sync.WaitGroup
	for n := range editors {
		group.Go(func() {
			err := Edit(t.Context(), path, add(fmt.Sprint("user", n)))
			if _, readErr := Read(path); errors.Join(err, readErr) != nil {
				t.Error(err, readErr)
			}
		})
	}
	group.Wait()
	if names := must(Read(path)).Names(); len(names) != editors {
		t.Errorf("the file has %v", names)
	}
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
		t.Errorf("the mode is %v", mode)
	}
	if left := must(os.ReadDir(filepath.Dir(path))); len(left) != 2 {
		t.Errorf("beside the file and its lock there is more: %v", left)
	}
}

func TestEditKeepsALinkAndADamagedFile(t *testing.T) {
	path, link := filepath.Join(t.TempDir(), "users.json"), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(Edit(t.Context(), path, add("a")), os.Symlink(path, link), Edit(t.Context(), link, add("b"))); err != nil {
		t.Fatal(err)
	}
	if names := must(Read(path)).Names(); len(names) != 2 {
		t.Errorf("the link's target has %v", names)
	}
	if err := os.Truncate(path, 20); err != nil {
		t.Fatal(err)
	}
	if err := Edit(t.Context(), path, add("c")); err == nil || len(must(os.ReadFile(path))) != 20 {
		t.Errorf("a damaged file was replaced: %v", err)
	}
	if err := os.Chmod(path, 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path); err == nil || !strings.Contains(err.Error(), "others may write") {
		t.Errorf("got %v", err)
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	with := func(users string) string { return `{"version": 1, "users": {` + users + `}}` }
	token := `{"tokens": [{"name": "t", "sha256": "` + HashToken("x") + `"}]}`
	for content, want := range map[string]string{
		``:                                        "unexpected end",
		`{"version": 2, "other": 1}`:              "version 2",
		`{"version": 1}`:                          `no "users"`,
		with(``) + `{}`:                           "after top-level",
		with(`"a": null`):                         "null",
		with(`"a": {"grants": [null]}`):           "null",
		with(`"a": {"grants": [{}]}`):             "cannot unmarshal",
		with(`"a": {"grants": ["shop"]}`):         "shop",
		with(`"a": {"admn": true}`):               "unknown field",
		with(`"a": {"password": "hunter22"}`):     "not a hash",
		with(`"a": {"tokens": [{"name": "t"}]}`):  "no SHA-256",
		with(`"a": ` + token + `, "b": ` + token): "same token",
		with(`"oidc:a": ` + token):                "takes no password or token",
		with(`"a:b": {}`):                         "colon",
		with(`"a\nb": {}`):                        "printable",
		with(`"group:": {}`):                      "printable",
		with(`"anonymous": {}`):                   "without logins",
	} {
		if _, err := Parse([]byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}

func TestPasswordHashes(t *testing.T) {
	// Made by the reference implementation, through argon2-cffi.
	const reference = "$argon2id$v=19$m=19456,t=2,p=1$niZAb4YwmbSQOv/DLB5VWg$DHS+q0LEc4HEo0lJJAkZBBCnDF/tisb4sthhSaFymO4"
	ours := must(HashPassword("correct horse"))
	for _, hash := range []string{reference, ours} {
		if !CheckPassword(hash, "correct horse") || CheckPassword(hash, "correct horse ") {
			t.Errorf("%s does not tell the password", hash)
		}
	}
	if ours == must(HashPassword("correct horse")) || CheckPassword("", "") {
		t.Error("a hash has no salt, or no hash has a password")
	}
}
