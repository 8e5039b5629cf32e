package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAllowedDirectoriesAreConfinedAndReadOnly(t *testing.T) {
	ctx, parent := t.Context(), t.TempDir()
	in := func(name string) string { return filepath.Join(parent, name) }
	must(t, os.Mkdir(in("allowed"), 0o777))
	must(t, os.WriteFile(in("allowed/f"), []byte("data"), 0o666))
	must(t, os.WriteFile(in("allowed-not"), nil, 0o666))
	must(t, os.Symlink(in("allowed-not"), in("allowed/link")))
	local, err := NewLocal(in("warehouse"))
	must(t, err)
	all, err := AllowReading(local, []string{t.TempDir(), in("allowed")})
	must(t, err)

	name, err := all.Path("file:" + in("allowed/f"))
	must(t, err)
	if all.Remove(ctx, name) == nil || all.Replace(ctx, name, nil) == nil || all.Publish(ctx, name+"2", nil) == nil {
		t.Error("an allowed directory can be changed")
	}
	if data, err := ReadFile(ctx, all, name); string(data) != "data" || all.URI(name) != in("allowed/f") {
		t.Errorf("read %q at %s: %v", data, all.URI(name), err)
	}
	for _, uri := range []string{in("allowed-not"), in("allowed") + "/../allowed-not"} {
		if _, err := all.Path(uri); err == nil || !strings.Contains(err.Error(), "--allow-path") {
			t.Errorf("%s: %v", uri, err)
		}
	}
	if _, err := all.Open(ctx, in("allowed/link")); err == nil {
		t.Error("a link leads out")
	}
	if _, err := AllowReading(local, []string{in("missing")}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing directory: %v", err)
	}
}
