package pvfs

import (
	"fmt"
	"io/fs"
	"syscall"
	"testing"

	"github.com/flightd/flightd/internal/fault"
)

func TestErrorsNameNoRealPath(t *testing.T) {
	place := Place{Path: Path{"c", "d", "t", "f"}}
	for want, err := range map[string]error{
		" not found":                &fs.PathError{Op: "open", Path: "d.db/t/f", Err: fs.ErrNotExist},
		": no space left on device": &fs.PathError{Op: "write", Path: "/w/d.db/t/f", Err: syscall.ENOSPC},
		": the secret key is wrong": fmt.Errorf("reading s3://b/d.db/t/f: %w", fault.New(fault.Denied, "the secret key is wrong")),
		": the table is damaged or its storage cannot be used; see the log": fault.Corruptf("d.db/t/schema/schema-0 is damaged"),
	} {
		if got := place.Explain(err); got.Error() != "pvfs://c/d/t/f"+want {
			t.Errorf("%v became %v", err, got)
		}
	}
}
