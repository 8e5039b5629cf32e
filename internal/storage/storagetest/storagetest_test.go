package storagetest

import (
	"errors"
	"testing"

	"github.com/flightd/flightd/internal/storage"
)

func TestFailsEachOperationInTurn(t *testing.T) {
	ctx := t.Context()
	for i, name := range []string{"Create", "Write", "Close", "Open", "ReadAt", "Publish", "Published"} {
		fs := Wrap(Local(t, t.TempDir()))
		fs.FailAt(i + 1)
		err := storage.WriteFile(ctx, fs, "f", []byte("x"))
		if err == nil {
			_, err = storage.ReadFile(ctx, fs, "f")
		}
		if err == nil {
			err = fs.Publish(ctx, "g", nil)
		}
		if ops := fs.Ops(); !errors.Is(err, ErrInjected) || len(ops) != i+1 || ops[i].Name != name {
			t.Fatalf("failing %s: %v after %v", name, err, ops)
		}
		if published, _ := fs.Exists(ctx, "g"); published != (name == "Published") {
			t.Errorf("failing %s: published is %v", name, published)
		}
	}
}
