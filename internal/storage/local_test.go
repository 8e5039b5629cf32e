package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newLocal(t *testing.T) *Local {
	t.Helper()
	l, err := NewLocal(filepath.Join(t.TempDir(), "new", "warehouse"))
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func TestFiles(t *testing.T) {
	l, ctx := newLocal(t), t.Context()
	must(t, WriteFile(ctx, l, "a/b/f", []byte("one")))
	if err := WriteFile(ctx, l, "a/b/f", []byte("two")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("second create: %v", err)
	}
	must(t, l.Replace(ctx, "a/hint", []byte("1")))
	must(t, l.Replace(ctx, "a/hint", nil))
	for name, want := range map[string]string{"a/b/f": "one", "a/hint": ""} {
		if data, err := ReadFile(ctx, l, name); err != nil || string(data) != want {
			t.Errorf("%s: %q, %v", name, data, err)
		}
	}
	w, err := l.Create(ctx, "a/aborted")
	must(t, err)
	w.Abort()
	entries, err := l.List(ctx, "a")
	must(t, err)
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	if !slices.Equal(entries, []Entry{{Name: "b", IsDir: true}, {Name: "hint", IsDir: false}}) {
		t.Errorf("listed %v", entries)
	}
	if _, err := l.Open(ctx, "a/b"); err == nil {
		t.Error("opened a directory")
	}
	if err := l.MakeDir(ctx, "a/b"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("second MakeDir: %v", err)
	}
}

func TestMissingFiles(t *testing.T) {
	l, ctx := newLocal(t), t.Context()
	must(t, WriteFile(ctx, l, "file", nil))
	for _, name := range []string{"none", "none/x", "file/x"} {
		if _, err := l.Open(ctx, name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Open(%s): %v", name, err)
		}
		if found, err := l.Exists(ctx, name); found || err != nil {
			t.Errorf("Exists(%s): %v, %v", name, found, err)
		}
		if entries, err := l.List(ctx, name); entries != nil || err != nil {
			t.Errorf("List(%s): %v, %v", name, entries, err)
		}
		must(t, l.Remove(ctx, name))
	}
}

func TestCancelledContextOnlyCleansUp(t *testing.T) {
	l := newLocal(t)
	ctx, cancel := context.WithCancel(t.Context())
	must(t, WriteFile(ctx, l, "f", nil))
	cancel()
	if err := l.Publish(ctx, "g", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("Publish: %v", err)
	}
	must(t, l.Remove(ctx, "f"))
	if entries, _ := l.List(t.Context(), "."); len(entries) != 0 {
		t.Errorf("left %v", entries)
	}
}

func TestPublishHasOneWinner(t *testing.T) {
	l, ctx := newLocal(t), t.Context()
	for round := range 10 {
		dir := fmt.Sprintf("t%d/snapshot", round)
		errs := make([]error, 8)
		var group sync.WaitGroup
		for i := range errs {
			group.Go(func() { errs[i] = l.Publish(ctx, dir+"/s", []byte{byte(i)}) })
		}
		group.Wait()
		data, err := ReadFile(ctx, l, dir+"/s")
		must(t, err)
		for i, err := range errs {
			if won := int(data[0]) == i; won != (err == nil) || !won && !errors.Is(err, fs.ErrExist) {
				t.Errorf("writer %d got %v, and the file is writer %d's", i, err, data[0])
			}
		}
		if entries, _ := l.List(ctx, dir); len(entries) != 1 {
			t.Errorf("temporary files remain: %v", entries)
		}
	}
}

func TestSyncsEveryNewEntryOnce(t *testing.T) {
	l, ctx := newLocal(t), t.Context()
	var synced []string
	l.sync = func(f *os.File) error {
		name, err := filepath.Rel(l.dir, f.Name())
		if strings.HasSuffix(name, ".tmp") {
			name = "staged"
		}
		synced = append(synced, name)
		return err
	}
	expect := func(want string, err error) {
		t.Helper()
		if got := strings.Join(synced, " "); got != want || err != nil {
			t.Errorf("synced %q, want %q; error %v", got, want, err)
		}
		synced = nil
	}
	expect("a/b/1 a/b a .", WriteFile(ctx, l, "a/b/1", nil))
	expect("a/b/2 a/b", WriteFile(ctx, l, "a/b/2", nil))
	expect("staged a/c a", l.Publish(ctx, "a/c/1", nil))
	expect("", l.Replace(ctx, "a/c/hint", nil))
	expect("a", l.MakeDir(ctx, "a/d"))

	must(t, os.Mkdir(l.URI("foreign"), 0o777))
	expect("foreign/1 foreign .", WriteFile(ctx, l, "foreign/1", nil))

	must(t, os.RemoveAll(l.URI("a")))
	expect("a/b/1 a/b a .", WriteFile(ctx, l, "a/b/1", nil))
}

func TestFailedSyncIsNotAcknowledged(t *testing.T) {
	l, ctx := newLocal(t), t.Context()
	broken := errors.New("disk broke")
	l.sync = func(*os.File) error { return broken }
	for _, err := range []error{WriteFile(ctx, l, "f", nil), l.Publish(ctx, "g", nil)} {
		if !errors.Is(err, broken) {
			t.Errorf("got %v", err)
		}
	}
	if entries, _ := l.List(ctx, "."); len(entries) != 0 {
		t.Errorf("left %v", entries)
	}
}

func TestPathsStayInside(t *testing.T) {
	l, ctx := newLocal(t), t.Context()
	outside := filepath.Dir(l.dir)
	must(t, os.WriteFile(filepath.Join(outside, "other"), []byte("x"), 0o666))
	must(t, os.Symlink(outside, l.URI("link")))
	for _, dir := range []string{"..", "link", outside} {
		_, openErr := l.Open(ctx, dir+"/other")
		_, listErr := l.List(ctx, dir)
		for i, err := range []error{
			openErr, listErr, WriteFile(ctx, l, dir+"/new", nil), l.Publish(ctx, dir+"/new", nil),
			l.Replace(ctx, dir+"/other", nil), l.MakeDir(ctx, dir+"/new"), l.Remove(ctx, dir+"/other"),
		} {
			if err == nil {
				t.Errorf("operation %d succeeded in %s", i, dir)
			}
		}
	}
}

func TestURIs(t *testing.T) {
	l := newLocal(t)
	const name = "d.db/t/p=a%3Ab c/f"
	for _, prefix := range []string{"", "file:", "FILE:", "file://"} {
		if got, err := l.Path(prefix + l.URI(name)); got != name || err != nil {
			t.Errorf("prefix %q: %q, %v", prefix, got, err)
		}
	}
	for _, uri := range []string{"", "file:", "relative", l.dir + "2/f", l.dir + "/../f", "s3://bucket" + l.URI("f")} {
		if got, err := l.Path(uri); err == nil {
			t.Errorf("%q is taken for %q", uri, got)
		}
	}
}
