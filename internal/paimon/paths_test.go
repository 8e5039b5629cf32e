package paimon

import (
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
)

func TestPartitionNames(t *testing.T) {
	for _, c := range javaValues {
		s := &Schema{Fields: columns("p " + c.typ), PartitionKeys: []string{"p"}}
		values := []types.Value{c.value}
		var table *Table
		for legacy, want := range map[string]string{"true": c.legacy, "false": c.plain} {
			s.Options = Options{"partition.legacy-name": legacy}
			table = (&Table{Dir: "t"}).withSchema(s)
			dir, err := table.BucketDir(EncodeRow(s.Fields, values), 3)
			check(t, err)
			equal(t, c.typ, dir, "t/p="+want+"/bucket-3")
		}
		if c.python != "" {
			equal(t, c.typ, table.partitionSegments(values, pythonSpelling)[0], "p="+c.python)
		}
	}
}

func TestBucketDirOptions(t *testing.T) {
	table := createTable(t, "v INT; a:b STRING; c INT",
		"partition=c,a:b partition.default-name=none data-file.path-directory=data")
	fields := table.Schema.PartitionFields()
	dir, err := table.BucketDir(EncodeRow(fields, []types.Value{nil, "x/../.."}), PostponeBucket)
	check(t, err)
	equal(t, "directory", dir, "d.db/t/data/c=none/a%3Ab=x%2F..%2F../bucket-postpone")
	_, err = table.BucketDir(EncodeRow(fields, []types.Value{nil, strings.Repeat("/", 100)}), 0)
	wantError(t, err, fault.Limit, `partition column "a:b"`)
}

func TestOpenFile(t *testing.T) {
	table, ctx := createTable(t, "v INT; p STRING", "partition=p"), t.Context()
	colons := strings.Repeat(":", 100) // too long once escaped
	for _, name := range []string{
		"d.db/t/p=a%3Ab/bucket-0/java", "d.db/t/p=a:b/bucket-0/python", "d.db/t/p=" + colons + "/bucket-0/python",
		"d.db/other/bucket-0/f", "elsewhere/f",
	} {
		check(t, storage.WriteFile(ctx, table.FS, name, []byte("x")))
	}
	open := func(partition string, file DataFile) (string, error) {
		row := EncodeRow(table.Schema.PartitionFields(), []types.Value{partition})
		f, name, err := table.OpenFile(ctx, &Entry{Partition: row, File: file})
		if err == nil {
			f.Close()
		}
		return name, err
	}
	for _, c := range []struct{ partition, name, external, want string }{
		{"a:b", "java", "", "d.db/t/p=a%3Ab/bucket-0/java"},
		{"a:b", "python", "", "d.db/t/p=a:b/bucket-0/python"},
		{colons, "python", "", "d.db/t/p=" + colons + "/bucket-0/python"},
		{"a:b", "f", "FILE:" + table.FS.URI("elsewhere/f"), "elsewhere/f"},
	} {
		name, err := open(c.partition, DataFile{Name: c.name, ExternalPath: c.external, Size: 1})
		check(t, err)
		equal(t, "path", name, c.want)
	}
	_, err := open("a:b", DataFile{Name: "java", Size: 2})
	wantError(t, err, fault.Corrupt, "bucket-0/java is damaged: it has 1 bytes")
	_, err = open("x/../../other", DataFile{Name: "f", Size: 1})
	wantError(t, err, fault.Corrupt, "does not exist")
	_, err = open("a:b", DataFile{Name: "../../../other/bucket-0/f", Size: 1})
	wantError(t, err, fault.Corrupt, "not a file name")
	_, err = open("a:b", DataFile{Name: "f", ExternalPath: t.TempDir() + "/f"})
	wantError(t, err, fault.Unsupported, "outside the warehouse")
}
