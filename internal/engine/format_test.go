package engine_test

import (
	"strings"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
)

func newLake(t *testing.T) client {
	c := newClient(t)
	c.mustAnswer("CREATE DATABASE lake", "USE lake", "CREATE TABLE raw WITH ('type' = 'object-table')",
		"CREATE TABLE t (id INT NOT NULL, s STRING, p STRING, n INT) PARTITIONED BY (p, n) WITH ('type' = 'format-table', 'file.format' = 'csv')")
	for name, data := range map[string]string{
		"t/files/p=a%2Fb/n=1/one": "1,x\n", "t/files/p=a%2Fb/n=2/deep/two": "2,y\n", "t/files/p=__DEFAULT_PARTITION__/n=1/three": "3,\n",
		"t/files/p=a%2Fb/n=1/_SUCCESS": "9,no\n", "t/files/p=a%2Fb/n=1/.one.crc": "9,no\n", "t/files/p=a%2Fb/n=1/_tmp/f": "9,no\n",
		"t/files/stray": "9,no\n", "t/files/other=1/n=1/f": "9,no\n",
		"raw/files/a.csv": "id,v\n1,x\n", "raw/files/b.csv": "V;ID\ny;2\n", "raw/files/_c.csv": "id,v\n9,no\n", "raw/files/d/e/f.csv": "id,v\n3,z\n",
		"raw/files/bad.tsv": "id\tv\n1\tx\n2\n", "raw/files/other.txt": "id,w\n1,x\n", "raw/files/r.jsonl": `{"r":{"a":1,"b":"x"},"c":2}`,
	} {
		if err := storage.WriteFile(t.Context(), c.fs, "lake.db/.tables/"+name, []byte(data)); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

// expect runs pairs of a statement and a part of its answer or error.
func (c client) expect(pairs ...string) {
	c.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got, err := c.answer(strings.ReplaceAll(pairs[i], "~", "pvfs://paimon/lake/raw"))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, pairs[i+1]) || err != nil && fault.KindOf(err) == fault.Internal {
			c.t.Errorf("%s gives\n%s, not\n%s", pairs[i], got, pairs[i+1])
		}
	}
}

func TestFormatTables(t *testing.T) {
	newLake(t).expect(
		"SELECT * FROM t ORDER BY id", "[[1 x a/b 1] [2 y a/b 2] [3 <nil> <nil> 1]]",
		"SELECT count(*), max(n) FROM t", "[[3 2]]",
		"SELECT id FROM t WHERE p IS NULL", "[[3]]",
		"EXPLAIN SELECT id FROM t WHERE p = 'a/b' AND n > 1", "partitions: 1 kept, 2 pruned",
		"SELECT a.id FROM t a JOIN t b ON a.n = b.id WHERE b.s = 'y'", "[[2]]",
		"INSERT INTO t SELECT id + 10, 'a,\"b', p, n FROM t", "3",
		"INSERT INTO t VALUES (20, 'fine', 'q', 1), (21, '', 'r', 1)", "would be read as NULL",
		"INSERT INTO t VALUES (NULL, 'x', 'q', 1)", "cannot be NULL",
		"INSERT INTO t VALUES (20, 'x', ' ', 1)", "no directory's name can stand for ' '",
		"SELECT id, s FROM t WHERE id > 3 ORDER BY id", `[[11 a,"b] [12 a,"b] [13 a,"b]]`,
		"CREATE TABLE j PARTITIONED BY (n) WITH ('type' = 'format-table', 'file.format' = 'json') AS SELECT id, n FROM t", "6",
		"SELECT sum(id) FROM j WHERE n = 2", "[[14]]",
		"ALTER TABLE t ADD COLUMN more DATE", "0",
		"SELECT id, more FROM t WHERE id = 1", "[[1 <nil>]]",
		"ALTER TABLE t DROP COLUMN id", "read by position",
		"ALTER TABLE j RENAME COLUMN id TO other", "read by name",
		"ALTER TABLE t SET ('csv.mode' = 'loose')", `option "csv.mode" must be one of`,
		"CREATE TABLE u (a INT) WITH ('type' = 'format-table', 'file.format' = 'avro')", "'file.format' = 'avro'",
		"CREATE TABLE u (a ARRAY<INT>) WITH ('type' = 'format-table', 'file.format' = 'csv')", "in a csv file is not supported",
		"SELECT * FROM t VERSION AS OF 1", "time travel in a format table",
		"SELECT * FROM `t$snapshots`", "a system table of a format table",
		"DELETE FROM t", "the rows of a format table is not supported",
		"TRUNCATE TABLE t", "the rows of a format table is not supported",
		"INSERT OVERWRITE t SELECT * FROM t", "the rows of a format table is not supported",
	)
}

func TestPathsInFrom(t *testing.T) {
	c := newLake(t)
	c.expect(
		"SELECT * FROM '~/*.csv' ORDER BY id", "[[1 x] [2 y]]",
		"SELECT f.v FROM '~/**/*.csv' f JOIN t USING (id) ORDER BY id", "[[x] [y] [z]]",
		"SELECT r.b, c FROM '~/r.jsonl'", "[[x 2]]",
		"SELECT w FROM '~/other.txt' /*+ OPTIONS('file.format' = 'csv') */", "[[x]]",
		"CREATE TABLE copy AS SELECT * FROM '~/a.csv'", "1",
		"SELECT id FROM 'pvfs://paimon/lake/copy/bucket-0/*.parquet'", "[[1]]",
		"CREATE VIEW v AS SELECT * FROM '~/a.csv'", "0",
		"SELECT * FROM v", "[[1 x]]",
		"SELECT * FROM '~/bad.tsv'", "pvfs://paimon/lake/raw/bad.tsv: line 3: the record has 1 fields",
		"SELECT * FROM '~/[ao]*' /*+ OPTIONS('file.format' = 'csv') */", "raw/other.txt: its columns",
		"SELECT * FROM '~/other.txt'", "'file.format'",
		"SELECT * FROM '~/no.csv'", "pvfs://paimon/lake/raw/no.csv not found",
		"SELECT * FROM '~/no*.csv'", "no file matches",
		"SELECT * FROM '~'", "is a table's directory",
		"SELECT * FROM '~/a.csv' VERSION AS OF 1", "time travel in a file",
		"SELECT * FROM '~/../t/stray'", `".."`,
	)
	for _, path := range []string{"a.csv", "/tmp/a.csv", "file:///tmp/a.csv", "s3://bucket/a.csv", "http://127.0.0.1/a.csv", "lake.t"} {
		c.expect("SELECT * FROM '"+path+"'", "a path in FROM must be pvfs://")
	}
	c.as("read:lake.raw").expect("SELECT * FROM '~/a.csv'", "[[1 x]]")
	c.as("read:lake.t read:lake.v").expect(
		"SELECT * FROM '~/a.csv'", `table "lake.raw" not found`,
		"SELECT * FROM '~/*.csv'", `table "lake.raw" not found`,
		"SELECT * FROM lake.v", "view lake.v",
		"INSERT INTO lake.t VALUES (1, 'a', 'b', 1)", "write",
	)
}
