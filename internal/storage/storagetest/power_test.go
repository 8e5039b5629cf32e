package storagetest

import (
	"errors"
	"testing"

	"github.com/flightd/flightd/internal/storage"
)

func TestRebootDropsWhatIsNotSynced(t *testing.T) {
	ctx, f := t.Context(), Wrap(Local(t, t.TempDir()))
	err := errors.Join(f.Publish(ctx, "a/hint", []byte("old")), f.Publish(ctx, "a/removed", []byte("back")))
	f.CutPowerAt(10)
	err = errors.Join(err, f.Replace(ctx, "b/hint", []byte("synced")), storage.WriteFile(ctx, f, "b/closed", []byte("kept")),
		f.Replace(ctx, "a/hint", []byte("new")), f.Remove(ctx, "a/removed"))
	open, createErr := f.Create(ctx, "c/open")
	_, writeErr := open.Write([]byte("lost"))
	if err := errors.Join(err, createErr, writeErr); err != nil {
		t.Fatal(err)
	}
	if err := f.Publish(ctx, "a/published", []byte("lost")); !errors.Is(err, ErrPowerCut) {
		t.Fatalf("got %v", err)
	}
	open.Abort()
	if err := f.Reboot(); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"a/hint": "old", "a/removed": "back", "a/published": "", "b/hint": "synced", "b/closed": "kept", "c/open": "",
	} {
		if got, err := storage.ReadFile(ctx, f, name); string(got) != want || (err != nil) != (name == "a/published") {
			t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
}
