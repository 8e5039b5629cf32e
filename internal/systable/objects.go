package systable

import (
	"context"
	"fmt"
	"strings"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/vector"
)

// maxObjectBytes bounds an object table's rows, which are listed before the statement runs.
const maxObjectBytes = 512 << 20

var objects = &Listing{paimon.ObjectFields(), false, fillObjects}

// fillObjects gives no time of access and no owner, like Java on a local disk or S3.
func fillObjects(ctx context.Context, t *paimon.Table, out *vector.Batch) error {
	const fixedBytes = 56
	size := 0
	err := storage.Walk(ctx, t.FS, t.Dir, func(name string, info storage.Info) error {
		if info.IsDir {
			return nil
		}
		if size += fixedBytes + len(name) + len(info.Name); size > maxObjectBytes {
			return fault.New(fault.Limit, "the list of its files passes the limit of %d MiB", maxObjectBytes>>20)
		}
		out.AppendValues(validText(name), validText(info.Name), info.Size, info.Modified.UnixMilli(), int64(0), nil)
		return nil
	})
	if err != nil {
		return fmt.Errorf("table %s: %w", t, err)
	}
	return nil
}

func validText(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }
