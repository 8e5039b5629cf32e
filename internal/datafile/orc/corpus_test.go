//go:build interop

package orc

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/flightd/flightd/internal/corpustest"
	"github.com/flightd/flightd/internal/datafile/datafiletest"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

// checkAgainstStatistics holds the rows of a file to what Java recorded of them.
func checkAgainstStatistics(t *testing.T, f *File) {
	rows, err := datafiletest.ReadAll(f, f.Fields(), int(f.Rows()))
	if err != nil {
		t.Fatal(err)
	}
	if f.Rows() == 0 {
		return
	}
	datafiletest.Check(t, rand.New(rand.NewPCG(5, 0)), f, f.Fields(), rows)
	for c, n := range f.nodes[0].children {
		recorded, read := int64(0), f.Rows()
		for _, stripe := range must(f.stripeStats()) {
			count, _ := new(parser).find(stripe[n.id], 1)
			recorded += count.size()
		}
		if rows.Columns[c].HasNulls() {
			read = int64(countTrue(rows.Columns[c].Valid))
		}
		if read != recorded {
			t.Errorf("column %d has %d values, want %d", c, read, recorded)
		}
	}
}

func TestCorpusFilesAndManifests(t *testing.T) {
	files := 0
	err := filepath.WalkDir(corpustest.Path(t), func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		if data := must(os.ReadFile(path)); bytes.HasPrefix(data, []byte(Magic)) {
			files++
			t.Run(d.Name(), func(t *testing.T) { checkAgainstStatistics(t, must(Open(input(data, nil), Options{}))) })
		}
		return nil
	})
	if err != nil || files != 332 {
		t.Errorf("found %d ORC files, want 332: %v", files, err)
	}
}

func TestCorpusTimestampsFromShanghai(t *testing.T) {
	const table = "append_with_multiple_ts_precision_and_timezone"
	paths := must(filepath.Glob(corpustest.Path(t, "orc", table+".db", table, "bucket-0") + "/*.orc"))
	f := must(Open(input(must(os.ReadFile(paths[0])), nil), Options{}))
	want := vector.NewBatch(f.Fields())
	want.AppendValues(int64(1e9), int64(1e6), int64(1e3), int64(1), int64(2e9), int64(2e6), int64(2e3), int64(2))
	got := must(datafiletest.ReadAll(f, f.Fields(), 1))
	if got, want := vectortest.Text(got)[0], vectortest.Text(want)[0]; got != want {
		t.Errorf("read %s, want %s", got, want)
	}
}
