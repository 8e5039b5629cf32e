package paimon

import (
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
)

func TestOptionDefaultsAreValid(t *testing.T) {
	for _, o := range knownOptions {
		if o.fallback != "" {
			check(t, o.syntax.check(o.names[0], o.fallback))
		}
	}
}

func TestOptionAccessors(t *testing.T) {
	o := Options{}
	equal(t, "defaults", []any{o.Buckets(), o.IgnoreDelete(), o.TargetFileSize(true), o.BlobTargetFileSize()},
		[]any{int32(-1), false, int64(128 << 20), int64(256 << 20)})
	o = Options{"bucket": "4", "deduplicate.ignore-delete": "TRUE", "target-file-size": " 2 MB"}
	equal(t, "given", []any{o.Buckets(), o.IgnoreDelete(), o.TargetFileSize(true), o.BlobTargetFileSize()},
		[]any{int32(4), true, int64(2 << 20), int64(2 << 20)})
}

func TestStatementOptions(t *testing.T) {
	table := createTable(t, "a INT", "")
	pinned, err := table.WithOptions(t.Context(), options("blob-as-descriptor=True read.batch-size=10"), nil)
	check(t, err)
	equal(t, "options", []bool{pinned.Options.BlobAsDescriptor(), table.Options.BlobAsDescriptor()}, []bool{true, false})
	check(t, pinned.CheckWritable())
	for _, c := range []struct {
		option string
		kind   fault.Kind
		text   string
	}{
		{"blob-as-descripter=true", fault.Invalid, `did you mean "blob-as-descriptor"`},
		{"blob-as-descriptor=yes", fault.Invalid, "true or false"},
		{"scan.snapshot-id=0", fault.Invalid, "positive"},
		{"merge-engine=first-row", fault.Invalid, "fixed when"},
		{"scan.paralelism=2", fault.Invalid, `did you mean "scan.parallelism"`},
		{"scan.timestamp=soon", fault.Invalid, "a time such as"},
		{"scan.mode=compacted-full", fault.Unsupported, "compacted-full"},
		{"scan.bucket=1", fault.Unsupported, "scan.bucket"},
	} {
		_, err := table.WithOptions(t.Context(), nil, options(c.option))
		wantError(t, err, c.kind, c.text)
	}
}

func TestFeaturesAreRefusedByName(t *testing.T) {
	const blobOptions = "row-tracking.enabled=true data-evolution.enabled=true"
	for _, c := range []struct {
		key, column, options string
		refused, named       string // "read" implies "write"
	}{
		{"", "INT", "unheard.of=1 file.format=orc snapshot.time-retained=junk", "", ""},
		{"", "INT", "bucket=2 bucket-key=v bucket-function.type=mod", "", ""},
		{"", "BLOB", blobOptions, "", ""},
		{"k", "INT", "bucket=2 data-file.thin-mode=true ignore-delete=true changelog-producer=lookup", "", ""},
		{"k", "INT", "bucket=2 merge-engine=DEDUPLICATE deletion-vectors.enabled=false", "", ""},
		{"k", "INT", "", "", ""},
		{"k", "INT", "bucket-key=k", "write", "dynamic buckets"},
		{"k", "INT", "bucket=-2", "write", "postponed"},
		{"k", "INT", "bucket=2 changelog-producer=input", "", ""},
		{"k", "INT", "bucket=2 bucket-function.type=future", "write", "bucket-function.type"},
		{"", "INT", "bucket=1", "write", "bucket-key"},
		{"", "INT", "manifest.format=orc", "write", "manifest.format"},
		{"", "INT", "fields.v.default-value=1", "write", "default-value"},
		{"", "INT", "scan.snapshot-id=1", "write", "scan.snapshot-id"},
		{"", "VARIANT", "", "write", "VARIANT"},
		{"k", "INT", "bucket=2 merge-engine=partial-update sequence.field=v", "", ""},
		{"", "BLOB", blobOptions + " blob.stored-descriptor-fields=v", "", ""},
		{"", "INT", "scan.fallback-branch=rt", "", ""},
		{"", "INT", "query-auth.enabled=true", "read", "query-auth"},
		{"", "INT", "type=format-table", "read", "format"},
		{"", "INT", "type=lance-table", "read", "lance-table"},
		{"", "INT", "data-file.path-directory=../u", "read", "path-directory"},
	} {
		t.Run(c.column+" "+c.options, func(t *testing.T) {
			table := new(Table).withSchema(&Schema{
				Fields: columns("k INT; v " + c.column), PrimaryKeys: strings.Fields(c.key), Options: options(c.options),
			})
			for activity, err := range map[string]error{"read": table.CheckReadable(), "write": table.CheckWritable()} {
				if c.refused == activity || c.refused == "read" {
					wantError(t, err, fault.Unsupported, c.named)
				} else {
					check(t, err)
				}
			}
		})
	}
}
