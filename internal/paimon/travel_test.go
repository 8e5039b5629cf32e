package paimon

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/flightd/flightd/internal/fault"
)

func putJSON(t *testing.T, table *Table, name string, value any) {
	data, err := json.Marshal(value)
	check(t, err)
	check(t, table.FS.Replace(t.Context(), table.Dir+"/"+name, data))
}

func snapshotAt(id, millis int64, watermark *int64) *Snapshot {
	return &Snapshot{ID: id, TimeMillis: millis, Watermark: watermark, BaseManifestList: "b", DeltaManifestList: "d"}
}

// tableWithHistory has snapshots 3 to 8, committed at as many seconds; tags of the
// expired snapshots 1 and 2; and a branch whose snapshots are from 4.5 and 6.5 seconds.
func tableWithHistory(t *testing.T) *Table {
	table := createTable(t, "a INT", "")
	for i, watermark := range []*int64{nil, new(int64(math.MinInt64)), new(int64(10)), nil, new(int64(30)), nil} {
		id := int64(i + 3)
		check(t, table.PublishSnapshot(t.Context(), snapshotAt(id, 1000*id, watermark)))
	}
	putJSON(t, table, "tag/tag-old", snapshotAt(1, 1000, nil))
	putJSON(t, table, "tag/tag-8", snapshotAt(2, 2000, nil))
	putJSON(t, table, "tag/tag-cut", "")
	schema, err := table.Schema.marshal()
	check(t, err)
	putJSON(t, table, "branch/branch-dev/schema/schema-0", json.RawMessage(schema))
	putJSON(t, table, "branch/branch-dev/snapshot/snapshot-1", snapshotAt(1, 4500, nil))
	putJSON(t, table, "branch/branch-dev/snapshot/snapshot-2", snapshotAt(2, 6500, nil))
	return table
}

func versionOf(t *testing.T, table *Table, stored, session, statement string) (*Table, Version, error) {
	table, err := table.withSchema(&Schema{Options: options(stored)}).WithOptions(t.Context(), options(session), options(statement))
	if err != nil {
		return nil, Version{}, err
	}
	v, err := table.Version(t.Context())
	return table, v, err
}

func TestOptionsChooseASnapshot(t *testing.T) {
	table := tableWithHistory(t)
	for _, c := range []struct {
		stored, session, statement string
		want                       int64
	}{
		{"", "", "", 8},
		{"", "", "scan.snapshot-id=8", 8},
		{"", "", "scan.version=8", 2},
		{"", "", "scan.version=7", 7},
		{"", "", "scan.version=old", 1},
		{"", "", "scan.version=watermark-11", 7},
		{"", "", "scan.watermark=-5", 5},
		{"", "", "scan.watermark=30", 7},
		{"", "", "scan.timestamp-millis=3000", 3},
		{"", "", "scan.timestamp-millis=99999", 8},
		{"", "", "scan.timestamp=1970-01-01T00:00:05.9999", 5},
		{"", "", "scan.timestamp=1970-01-01T01:00:06+01:00", 6},
		{"log.scan.timestamp-millis=4001", "", "", 4},
		{"scan.mode=latest", "scan.snapshot-id=4", "", 4},
		{"scan.snapshot-id=3", "scan.timestamp-millis=5000", "scan.tag-name=old", 1},
		{"", "scan.snapshot-id=4", "scan.mode=latest", 8},
		{"", "scan.snapshot-id=4", "scan.mode=FROM-SNAPSHOT", 4},
		{"", "branch=dev", "", 2},
		{"", "branch=dev", "branch=main", 8},
		{"", "scan.timestamp-millis=6000", "branch=dev", 1},
	} {
		_, v, err := versionOf(t, table, c.stored, c.session, c.statement)
		check(t, err)
		equal(t, c.stored+", "+c.session+", "+c.statement, v.Snapshot.ID, c.want)
	}
}

func TestTravelErrorsSayWhatExists(t *testing.T) {
	table := tableWithHistory(t)
	for _, c := range []struct {
		options string
		kind    fault.Kind
		text    string
	}{
		{"scan.version=1", fault.NotFound, "it has snapshots 3 to 8"},
		{"scan.timestamp-millis=2999", fault.NotFound, "snapshot 3, is from 1970-01-01 00:00:03.000 UTC"},
		{"scan.watermark=31", fault.NotFound, "the highest is 30"},
		{"scan.tag-name=odl", fault.NotFound, `did you mean "old"`},
		{"scan.tag-name=x/../../snapshot/snapshot-3", fault.NotFound, `it has "8", "cut", "old"`},
		{"scan.tag-name=cut", fault.Corrupt, "tag-cut is damaged"},
		{"branch=dev scan.tag-name=old", fault.NotFound, `d.t$branch_dev: tag "old" not found`},
		{"branch=deb", fault.NotFound, `did you mean "dev"`},
		{"branch=dev/../..", fault.NotFound, "not found"},
		{"scan.snapshot-id=3 scan.tag-name=old", fault.Invalid, "cannot both"},
		{"scan.snapshot-id=3 scan.mode=latest", fault.Invalid, "contradicts"},
		{"scan.mode=from-timestamp", fault.Invalid, "needs one of"},
	} {
		_, _, err := versionOf(t, table, "", "", c.options)
		wantError(t, err, c.kind, c.text)
	}
}

func TestTravelCarriesOverToACompanion(t *testing.T) {
	table := tableWithHistory(t)
	for statement, want := range map[string]int64{
		"": 2, "scan.snapshot-id=3": 1, "scan.version=6": 1, "scan.snapshot-id=7": 2, "scan.timestamp-millis=5000": 1,
	} {
		own, at, err := versionOf(t, table, "scan.fallback-branch=dev", "", statement)
		check(t, err)
		companion, err := own.Companion(t.Context(), at)
		check(t, err)
		v, err := companion.Version(t.Context())
		check(t, err)
		equal(t, statement, v.Snapshot.ID, want)
	}
}
