package write

import (
	"testing"

	"github.com/flightd/flightd/internal/types"
)

func TestOvertakenFilesKeepTheirPointers(t *testing.T) {
	def := definition(types.BlobType, []string{"part", "id"}, "bucket", "2")
	def.Options["blob-descriptor-field"] = def.Fields[2].Name
	f, rows := newFixture(t, def), packedRows(30, 2, "late")
	insert := must(cramped().Begin(t.Context(), f.table))
	must(0, insert.Write(t.Context(), f.batch(rows...)))
	must(0, insert.settle(t.Context()))
	for range 2 {
		f.insert(cramped(), packedRows(30, 2, "early")...)
	}
	must(insert.Commit(t.Context()))
	f.expect(rows...)
}
