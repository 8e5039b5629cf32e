package paimon

import (
	"encoding/json"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
)

func TestCreateWritesJavasSchemaFile(t *testing.T) {
	table, ctx := emptyTable(t), t.Context()
	point := types.RowOf(types.Field{Name: "x", Type: types.DoubleType, Comment: "east"})
	def := Definition{
		Fields: []types.Field{
			{Name: "Id", Type: types.BigIntType},
			{Name: "m", Type: types.MapOf(types.StringType, types.ArrayOf(point).WithNotNull(true))},
			{Name: "n", Type: types.DecimalOf(10, 2)},
		},
		PrimaryKeys: []string{"id", "n"}, Comment: "text",
		Options: Options{"bucket": "2", "bucket-key": " n, ID", "write-only": "TRUE", "my.own": "Kept"},
	}
	check(t, table.Create(ctx, def))
	data, err := storage.ReadFile(ctx, table.FS, "d.db/t/schema/schema-0")
	check(t, err)
	var got, want map[string]any
	check(t, json.Unmarshal(data, &got))
	check(t, json.Unmarshal([]byte(`{"version": 3, "id": 0, "highestFieldId": 3, "comment": "text", "fields": [
		{"id": 0, "name": "Id", "type": "BIGINT NOT NULL"},
		{"id": 1, "name": "m", "type": {"type": "MAP", "key": "STRING", "value": {"type": "ARRAY NOT NULL", "element":
			{"type": "ROW", "fields": [{"id": 2, "name": "x", "type": "DOUBLE", "description": "east"}]}}}},
		{"id": 3, "name": "n", "type": "DECIMAL(10, 2) NOT NULL"}],
		"partitionKeys": [], "primaryKeys": ["Id", "n"], "options": {"bucket": "2", "bucket-key": "n,Id",
		"write-only": "true", "my.own": "Kept", "partition.legacy-name": "false"}}`), &want))
	want["timeMillis"] = got["timeMillis"]
	equal(t, "schema", got, want)
	equal(t, "the caller's definition", []any{def.Fields[0].Type.NotNull, point.Fields[0].ID, len(def.Options)}, []any{false, 0, 4})
	wantError(t, table.Create(ctx, def), fault.Exists, "d.t already exists")
}

func TestCreateBlobColumns(t *testing.T) {
	fields := columns("id INT; a BLOB; b BYTES NOT NULL; c BYTES; d BYTES")
	fields[2].Comment = " __BLOB_FIELD; a picture"
	s, err := newSchema(Definition{Fields: fields, Options: options("blob-field=c")})
	check(t, err)
	want := columns("id INT; a BLOB; b BLOB NOT NULL; c BLOB; d BYTES")
	want[2].Comment = "a picture"
	equal(t, "fields", s.Fields, want)
	equal(t, "options", s.Options,
		options("blob-field=c,b row-tracking.enabled=true data-evolution.enabled=true partition.legacy-name=false"))

	for comment, kind := range map[string]fault.Kind{"__VECTOR_FIELD": fault.Unsupported, "__BLOB_FEILD": fault.Invalid} {
		fields[2].Comment = comment
		_, err := newSchema(Definition{Fields: fields})
		wantError(t, err, kind, comment)
	}
}

func TestCreateRefuses(t *testing.T) {
	const usual = "k INT; v STRING; p DATE"
	for _, c := range []struct {
		columns, options string
		kind             fault.Kind
		text             string
	}{
		{"a INT; a INT", "", fault.Invalid, "defined twice"},
		{"_KEY_a INT", "", fault.Invalid, "reserved"},
		{"rowkind INT", "", fault.Invalid, "reserved"},
		{"a VARIANT", "", fault.Unsupported, "VARIANT"},
		{"a BLOB", "", fault.Invalid, "not a BLOB"},
		{"a BLOB; k INT", "partition=a", fault.Invalid, "cannot be of type BLOB"},
		{"a BLOB; k INT", "bucket=2 bucket-key=k", fault.Invalid, "'bucket' = '-1'"},
		{"a BLOB; k INT", "row-tracking.enabled=false", fault.Invalid, "row-tracking.enabled"},
		{"a BLOB; k INT", "data-evolution.enabled=false", fault.Invalid, "data-evolution.enabled"},
		{"a BLOB; k INT", "primary-key=k merge-engine=aggregation", fault.Invalid, "needs the merge engine"},
		{"a BLOB; k INT", "primary-key=k changelog-producer=lookup", fault.Invalid, "'changelog-producer' = 'none'"},
		{"a BLOB; k INT", "primary-key=k sequence.field=a", fault.Invalid, "'sequence.field'"},
		{"a BLOB; b INT; k INT", "primary-key=k merge-engine=partial-update fields.a.sequence-group=b", fault.Invalid, "cannot order"},
		{
			"a BLOB; b INT; k INT",
			"primary-key=k merge-engine=partial-update fields.b.sequence-group=a fields.a.aggregate-function=first_value",
			fault.Invalid, "ignore-retract",
		},
		{"a BYTES; k INT", "partition=a", fault.Unsupported, "binary partition"},
		{usual, "blob-field=v", fault.Invalid, "must be BLOB or BYTES"},
		{usual, "primary-key=k bucket=-2", fault.Unsupported, "postponed"},
		{usual, "primary-key=kk bucket=1", fault.Invalid, `did you mean "k"`},
		{usual, "primary-key=k,K bucket=1", fault.Invalid, "twice"},
		{usual, "primary-key=p partition=p bucket=1", fault.Invalid, "not a partition column"},
		{usual, "primary-key=k partition=p bucket=1", fault.Invalid, "needs 'bucket' = '-1'"},
		{usual, "primary-key=k bucket=1 bucket-key=v", fault.Invalid, "part of the primary key"},
		{usual, "primary-key=k bucket=1 row-tracking.enabled=true", fault.Invalid, "primary key"},
		{usual, "merge-engine=aggregation", fault.Invalid, "needs a primary key"},
		{usual, "primary-key=k bucket=1 merge-engine=dedup", fault.Invalid, "deduplicate"},
		{usual, "bucket=2", fault.Invalid, "needs a 'bucket-key'"},
		{usual, "bucket=0", fault.Invalid, "positive integer"},
		{usual, "bucket=-2", fault.Invalid, "needs a primary key"},
		{usual, "bucket-key=k", fault.Invalid, "number of buckets"},
		{usual, "bucket=2 bucket-key=p partition=p", fault.Invalid, "partition column"},
		{usual, "bucket=2 bucket-key=v bucket-function.type=mod", fault.Unsupported, "mod"},
		{usual, "bucket-function.type=md5", fault.Invalid, "default, mod or hive"},
		{usual, "changelog-producer=lookup", fault.Invalid, "needs a primary key"},
		{usual, "full-compaction.delta-commits=1", fault.Invalid, "fixed buckets"},
		{usual, "file.format=orc", fault.Unsupported, "file.format"},
		{usual, "target-file-size=1.5gb", fault.Invalid, "a size"},
		{usual, "target-file-size=99999999999tb", fault.Invalid, "a size"},
		{usual, "snapshot.time-retained=soon", fault.Invalid, "a duration"},
		{usual, "snapshot.num-retained.max=5", fault.Invalid, "min' (10) exceeds 'snapshot.num-retained.max' (5)"},
		{usual, "fields.x.stats-mode=none", fault.Invalid, `column "x" not found`},
		{usual, "file-index.bitmap.columns=k,x", fault.Invalid, `column "x" not found`},
		{usual, "record-level.time-field=v", fault.Invalid, "not STRING"},
	} {
		table := emptyTable(t)
		err := table.Create(t.Context(), Definition{Fields: columns(c.columns), Options: options(c.options)})
		wantError(t, err, c.kind, c.text)
		if entries, _ := table.FS.List(t.Context(), "."); len(entries) > 0 {
			t.Errorf("%s left %v", c.options, entries)
		}
	}
}

func TestCreateRefusesTypes(t *testing.T) {
	deep := types.IntType
	for range MaxTypeDepth + 1 {
		deep = types.ArrayOf(deep)
	}
	for _, c := range []struct {
		typ  *types.Type
		kind fault.Kind
		text string
	}{
		{deep, fault.Limit, "nest"},
		{types.ArrayOf(types.NullType), fault.Invalid, "no type"},
		{types.RowOf(), fault.Invalid, "at least one"},
		{types.DecimalOf(40, 0), fault.Invalid, "precision"},
		{types.ArrayOf(types.ArrayOf(types.BlobType)), fault.Invalid, "cannot be ARRAY<ARRAY<BLOB>>"},
		{types.MultisetOf(types.IntType), fault.Unsupported, "MULTISET"},
	} {
		_, err := newSchema(Definition{Fields: append(columns("k INT"), types.Field{Name: "v", Type: c.typ})})
		wantError(t, err, c.kind, c.text)
	}
	fields := []types.Field{{Name: "v", Type: deep.Fields[0].Type}}
	s, err := newSchema(Definition{Fields: fields})
	check(t, err)
	data, err := s.marshal()
	check(t, err)
	_, err = parseSchema(data)
	check(t, err)
	_, err = newSchema(Definition{Fields: fields, PrimaryKeys: []string{"v"}, Options: options("bucket=1")})
	wantError(t, err, fault.Invalid, "cannot be of type ARRAY")
}
