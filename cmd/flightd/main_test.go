package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"image/png"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
)

func run(t *testing.T, stdin string, args ...string) (string, error) {
	var out strings.Builder
	cmd := newRootCommand()
	cmd.SetArgs(args)
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&out)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func expectOutput(t *testing.T, want, stdin string, args ...string) {
	t.Helper()
	if got, err := run(t, stdin, args...); got != want || err != nil {
		t.Errorf("%q: got %q, %v; want %q", args, got, err, want)
	}
}

// serve runs a server until stop is called, and returns its warehouse and URL.
func serve(t *testing.T, args ...string) (dir, url string, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	cmd := newRootCommand()
	cmd.SetArgs(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...))
	cmd.SetOut(writer)
	go func() { writer.CloseWithError(cmd.ExecuteContext(ctx)) }()
	output := bufio.NewReader(reader)
	stop = func() {
		cancel()
		if _, err := io.ReadAll(output); err != nil {
			t.Error(err)
		}
	}
	t.Cleanup(stop)
	line, err := output.ReadString('\n')
	parts := regexp.MustCompile(`serves (.*) at (grpc(?:\+tls)?://127\.0\.0\.1:\d+)\n`).FindStringSubmatch(line)
	if parts == nil {
		t.Fatalf("the server printed %q: %v", line, err)
	}
	return parts[1], parts[2], stop
}

func TestScriptGivesTheSameLocallyAndRemotely(t *testing.T) {
	const script = `SET 'blob-as-descriptor' = 'false'; CREATE DATABASE d; USE d;
		CREATE TABLE t (id INT, note STRING, image BLOB);
		INSERT INTO t VALUES (1, 'a;b', X'0102'), (20, NULL, NULL); -- a comment
		SELECT * FROM t ORDER BY id`
	const want = "OK\nOK\nOK\nOK\nOK, 2 rows\n" +
		"id | note | image\n---+------+----------\n 1 | a;b  | <2 bytes>\n20 | NULL | NULL\n(2 rows)\n"
	_, url, _ := serve(t, "--warehouse", t.TempDir(), "--cache-size", "0")
	for _, target := range []string{"--warehouse=" + t.TempDir(), "--server=" + url} {
		expectOutput(t, want, script, "sql", target)
		out, err := run(t, "", "sql", target, "--format=csv", "-c", "SELECT 1 AS n; SELECT nite FROM d.t; SELECT 3")
		if out != "n\n1\n" || err == nil || !regexp.MustCompile(`^statement 2: .*"nite"`).MatchString(err.Error()) {
			t.Errorf("%s: got %q, %v", target, out, err)
		}
	}
}

func TestDemo(t *testing.T) {
	dir, url, stop := serve(t, "--demo")
	expectOutput(t, "n,last\n10000,10000\n", "SELECT count(*) AS n, max(id) AS last FROM demo.orders",
		"sql", "--server", url, "--format", "csv")
	out, err := run(t, "SELECT image FROM demo.images WHERE id = 1", "sql", "--server", url, "--format", "json")
	var row struct{ Image []byte }
	if err != nil || json.Unmarshal([]byte(out), &row) != nil {
		t.Fatalf("got %.100q, %v", out, err)
	}
	if _, err := png.Decode(bytes.NewReader(row.Image)); err != nil {
		t.Error(err)
	}
	stop()
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("the temporary warehouse is left: %v", err)
	}
}

func TestDemoLeavesTablesAlone(t *testing.T) {
	t.Setenv("FLIGHTD_WAREHOUSE", t.TempDir())
	t.Setenv("FLIGHTD_FORMAT", "csv")
	expectOutput(t, "", "CREATE DATABASE demo; CREATE TABLE demo.orders (id INT); INSERT INTO demo.orders VALUES (7)", "sql")
	for range 2 {
		_, _, stop := serve(t, "--demo")
		stop()
	}
	expectOutput(t, "id\n7\nn\n8\n", "SELECT * FROM demo.orders; SELECT count(*) AS n FROM demo.images", "sql")
}

func TestBadFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, want := range map[string]string{
		"sql --memory-limit lots":                     "expected a size",
		"sql --memory-limit 4":                        "below the least",
		"sql --memory-limit 1GiB --cache-size 1.5gib": "leaves nothing",
		"sql --warehouse hdfs://host":                 "hdfs:// is not supported",
		"sql --storage-option s3.secret-key=x":        "would show a key",
		"sql --storage-option s3.endpiont=x":          "is unknown",
		"sql --format xml":                            "table, csv, json or parquet",
		"sql --server http://127.0.0.1:1":             "http:// is not supported",
		"sql --server 127.0.0.1:1 --warehouse w":      "not both",
	} {
		if _, err := run(t, "SELECT 1", strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestOnlyLoopbackIsServed(t *testing.T) {
	for address, allowed := range map[string]bool{
		"127.0.0.1:0": true, "[::1]:0": true, "localhost:0": true,
		":0": false, "0.0.0.0:0": false, "[::]:0": false, "192.0.2.1:0": false, "host.invalid:0": false, "127.0.0.1": false,
	} {
		if _, err := new(securityFlags).safeAddress("listen", address); (err == nil) != allowed {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
