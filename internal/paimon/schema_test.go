package paimon

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

func parseTypeText(t *testing.T, text string) (*types.Type, error) {
	var node any
	check(t, json.Unmarshal([]byte(text), &node))
	return parseType(node, 0)
}

func TestTypeSpellings(t *testing.T) {
	for text, want := range map[string]string{
		`"integer not null"`:               "INT NOT NULL",
		`"NUMERIC"`:                        "DECIMAL(10, 0)",
		`"DEC(5)"`:                         "DECIMAL(5, 0)",
		`"DECIMAL(38,10) NULL"`:            "DECIMAL(38, 10)",
		`"VARCHAR"`:                        "VARCHAR(1)",
		`"VARCHAR(2147483647)"`:            "STRING",
		`"TIME"`:                           "TIME(0)",
		`"TIMESTAMP"`:                      "TIMESTAMP(6)",
		`"TIMESTAMP(3) WITHOUT TIME ZONE"`: "TIMESTAMP(3)",
		`"TIMESTAMP_LTZ(9)"`:               "TIMESTAMP(9) WITH LOCAL TIME ZONE",
		`"TIMESTAMP(0) WITH LOCAL TIME ZONE NOT NULL"`: "TIMESTAMP(0) WITH LOCAL TIME ZONE NOT NULL",

		`{"type": "ARRAY NOT NULL", "element": "INT"}`:                               "ARRAY<INT> NOT NULL",
		`{"type": "MULTISET<INT NOT NULL>", "element": "INT NOT NULL"}`:              "MULTISET<INT NOT NULL>",
		`{"type": "MAP<INT, INT>", "key": "INT", "value": "INT", "nullable": false}`: "MAP<INT, INT> NOT NULL",
		`{"type": "ROW", "fields": [{"id": 4, "name": "a", "type": "BLOB"}]}`:        "ROW<`a` BLOB>",

		`"VARIANT NOT NULL"`:                                  "VARIANT NOT NULL",
		`"GEOGRAPHY(OGC:CRS84, spherical)"`:                   "GEOGRAPHY(OGC:CRS84, spherical)",
		`{"type": "VECTOR", "element": "FLOAT", "length": 3}`: "VECTOR<FLOAT, 3>",
		`{"type": "VECTOR", "element": "DATE", "length": 3}`:  "opaque VECTOR<DATE, 3>",
		`"INTERVAL DAY"`:                                      "opaque INTERVAL DAY",
	} {
		typ, err := parseTypeText(t, text)
		check(t, err)
		got := typ.String()
		if typ.Kind == types.Opaque {
			got = "opaque " + got
		}
		equal(t, text, got, want)
	}
	for _, text := range []string{
		`"DECIMAL(39, 0)"`, `"DECIMAL(2, 3)"`, `"CHAR(0)"`, `"TIMESTAMP(10)"`, `"INT(3)"`, `null`, `7`, `{"type": "ARRAY"}`,
		`{"type": "MAP", "key": "INT"}`, `{"type": "ROW", "fields": [7]}`,
		strings.Repeat(`{"type": "ARRAY", "element": `, 200) + `"INT"` + strings.Repeat("}", 200),
	} {
		if typ, err := parseTypeText(t, text); err == nil {
			t.Errorf("%s is read as %s", text, typ)
		}
	}
}

func TestOldSchemaDefaults(t *testing.T) {
	const rest = `"id": 0, "fields": [{"id": 0, "name": "a", "type": "INT", "defaultValue": "7"}],
		"partitionKeys": [], "primaryKeys": [], "options": {}}`
	for version, want := range map[string]string{
		"": "bucket=1 file.format=orc", `"version": 2,`: "file.format=orc", `"version": 3,`: "",
	} {
		s, err := parseSchema([]byte("{" + version + rest))
		check(t, err)
		equal(t, version, s.Options, options(want))
		equal(t, "defaults", s.Defaults, map[string]string{"a": "7"})
	}
	_, err := parseSchema([]byte(`{"version": 4,` + rest))
	wantError(t, err, fault.Unsupported, "schema version 4")
}

func TestKeyFields(t *testing.T) {
	s := createTable(t, "a INT; b INT; c INT; p INT", "primary-key=c,p,a partition=p bucket=2").Schema
	equal(t, "key", types.Names(s.KeyFields()), []string{"c", "a"})
	equal(t, "bucket key", s.BucketFields(), s.KeyFields())
	equal(t, "system ids", []int{KeyField(s.Fields[1]).ID, SequenceField.ID, KindField.ID},
		[]int{1073741824, 2147483646, 2147483645})
}

func TestRecreatedTableIsNotTakenFromTheCache(t *testing.T) {
	table, ctx := emptyTable(t), t.Context()
	table.Cache = cache.New(1 << 20)
	for _, column := range []string{"a", "b"} {
		check(t, table.Create(ctx, Definition{Fields: columns(column + " INT")}))
		loaded, err := table.Load(ctx)
		check(t, err)
		equal(t, "column", loaded.Schema.Fields[0].Name, column)
		check(t, os.RemoveAll(table.FS.URI(table.Dir)))
	}
}

func TestDamagedSchemaIsNamed(t *testing.T) {
	table, ctx := createTable(t, "a INT", ""), t.Context()
	const fields = `"fields": [{"id": 0, "name": "a", "type": "INT"}], "partitionKeys": [], "options": {}`
	for _, text := range []string{
		"", "{}", `{"id": 1, ` + fields + `}`, `{"id": 1, "primaryKeys": ["b"], ` + fields + `}`,
		`{"id": 2, "primaryKeys": [], ` + fields + `}`,
	} {
		check(t, table.FS.Replace(ctx, "d.db/t/schema/schema-1", []byte(text)))
		_, err := table.Load(ctx)
		wantError(t, err, fault.Corrupt, "table d.t: d.db/t/schema/schema-1 is damaged")
	}
}
