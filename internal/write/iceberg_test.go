package write

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
)

var published = definition(types.StringType, nil, "metadata.iceberg.storage", "table-location")

func (f *fixture) icebergFile(name string) string {
	return filepath.Join(f.dir, f.plain.Dir, "metadata", name)
}

// expectIceberg checks that the hint leads to the newest snapshot, which has so many rows.
func (f *fixture) expectIceberg(rows int) {
	f.t.Helper()
	var metadata struct {
		Snapshots []struct {
			List    string `json:"manifest-list"`
			Summary map[string]string
		}
	}
	hint := string(must(os.ReadFile(f.icebergFile("version-hint.text"))))
	must(0, json.Unmarshal(must(os.ReadFile(f.icebergFile("v"+hint+".metadata.json"))), &metadata))
	for _, s := range metadata.Snapshots {
		must(os.Stat(s.List))
	}
	summary := metadata.Snapshots[len(metadata.Snapshots)-1].Summary
	if summary["paimon-commit-identity"] != f.snapshot().UUID || summary["total-records"] != strconv.Itoa(rows) {
		f.t.Fatalf("version %s has %v; want snapshot %d with %d rows", hint, summary, f.snapshot().ID, rows)
	}
}

func TestAFailureToPublishIcebergSparesTheCommitAndIsMended(t *testing.T) {
	f, w := newFixture(t, published), roomy()
	rows := []row{{"a", int64(0), "first"}}
	f.insert(w, rows...)
	for failAt, failed := 1, true; failed; failAt++ {
		seen := 0
		failed = false
		f.faults.Intercept(func(_ int, op storagetest.Op) error {
			if strings.Contains(op.Path, "/metadata") {
				if seen++; seen >= failAt {
					failed = true
					return storagetest.ErrInjected
				}
			}
			return nil
		})
		rows = append(rows, row{"a", int64(failAt), "unpublished"}, row{"b", int64(failAt), "mends"})
		if err := f.tryInsert(w, f.table, f.batch(rows[len(rows)-2])); err != nil {
			t.Fatalf("failing from operation %d on: %v", failAt, err)
		}
		if !failed && failAt < 10 {
			t.Fatalf("publishing took only %d operations", seen)
		}
		f.insert(w, rows[len(rows)-1])
		f.expectIceberg(len(rows))
	}
	f.expect(rows...)
}

func TestDamagedIcebergMetadataIsMadeAgain(t *testing.T) {
	f, w := newFixture(t, published), roomy()
	f.insert(w, row{"a", int64(0), "first"})
	rows := 1
	for _, pattern := range []string{"*.text", "*.json", "snap-*"} {
		for _, damage := range []func(string) error{os.Remove, func(name string) error { return os.Truncate(name, 1) }} {
			for _, name := range must(filepath.Glob(f.icebergFile(pattern))) {
				must(0, damage(name))
			}
			f.insert(w, row{"a", int64(rows), pattern})
			rows++
			f.expectIceberg(rows)
		}
	}
}
