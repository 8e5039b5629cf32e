package main

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func changeTimes(t *testing.T, dir string) map[string]time.Time {
	times := map[string]time.Time{}
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			times[path] = info.ModTime()
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return times
}

func TestReadOnly(t *testing.T) {
	dir := t.TempDir()
	expectOutput(t, "OK\nOK\nOK, 1 row\n", "CREATE DATABASE d; CREATE TABLE d.t (id INT); INSERT INTO d.t VALUES (7)",
		"sql", "--warehouse", dir)
	before := changeTimes(t, dir)
	_, url, stop := serve(t, "--warehouse", dir, "--read-only")
	for _, target := range [][]string{{"--warehouse", dir, "--read-only"}, {"--server", url}} {
		args := append([]string{"sql", "--format=csv"}, target...)
		if out, err := run(t, "USE d; SET 'scan.snapshot-id' = '1'; SELECT id FROM t", args...); err != nil || !strings.HasSuffix(out, "7\n") {
			t.Errorf("%q: got %q, %v", target, out, err)
		}
		for _, text := range []string{
			"INSERT INTO d.t VALUES (1)", "DELETE FROM d.t WHERE false", "CREATE TABLE u AS SELECT 1 AS n", "CREATE DATABASE e",
			"CREATE VIEW v AS SELECT 1", "ALTER TABLE d.t ADD n INT", "DROP DATABASE d CASCADE", "CALL sys.compact('d.t')",
		} {
			if _, err := run(t, text, args...); err == nil || !strings.Contains(err.Error(), "--read-only") {
				t.Errorf("%q: %s: %v", target, text, err)
			}
		}
		if _, err := run(t, "EXPLAIN ANALYZE DELETE FROM d.t", args...); err == nil {
			t.Errorf("%q: a DELETE was run", target)
		}
	}
	if stop(); !maps.Equal(changeTimes(t, dir), before) {
		t.Error("the warehouse has changed")
	}

	missing := filepath.Join(dir, "missing")
	for _, args := range [][]string{{"sql", "--warehouse", missing}, {"sql", "--server", url}, {"serve", "--demo"}} {
		if _, err := run(t, "", append(args, "--read-only")...); err == nil || !strings.Contains(err.Error(), "--read-only") {
			t.Errorf("%q: %v", args, err)
		}
	}
	if _, err := os.Stat(missing); err == nil {
		t.Error("the warehouse was made")
	}
}
