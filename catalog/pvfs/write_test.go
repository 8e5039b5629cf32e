package pvfs

import (
	"strings"
	"testing"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

// Another catalog may keep an object table's schema among its files.
func TestMetadataAmongTheFilesIsKept(t *testing.T) {
	files, err := storage.NewLocal(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	const schema = `{"version": 3, "id": 0, "fields": [], "partitionKeys": [], "primaryKeys": [], "options": {"type": "object-table"}}`
	if err := files.Publish(t.Context(), "d.db/t/schema/schema-0", []byte(schema)); err != nil {
		t.Fatal(err)
	}
	tree := Tree{Catalog: catalog.NewSet(catalog.NewFilesystem(files, cache.New(0))).For(auth.Everyone)}
	for _, file := range []string{"schema/schema-0", "Schema/schema-1", "schema", "snapshot/snapshot-1", "branch/b", "bucket-0/x.blob"} {
		p := Path{catalog.Main, "d", "t", file}
		_, err := tree.Write(t.Context(), p, strings.NewReader("x"))
		if removeErr := tree.Remove(t.Context(), p, true); fault.KindOf(err) != fault.Denied || fault.KindOf(removeErr) != fault.Denied {
			t.Errorf("%s: writing gave %v, and deleting %v", file, err, removeErr)
		}
	}
	if _, err := tree.Write(t.Context(), Path{catalog.Main, "d", "t", "docs/schema"}, strings.NewReader("x")); err != nil {
		t.Error(err)
	}
}
