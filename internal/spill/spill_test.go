package spill

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/internal/vector/vectortest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func text(t *testing.T, run *Run) (rows []string) {
	must(t, run.Each(t.Context(), func(b *vector.Batch) error {
		rows = append(rows, vectortest.Text(b)...)
		return nil
	}))
	return rows
}

func TestRunsReadBackAndLeaveNoFile(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, fields := range [][]types.Field{vectortest.Fields(r), nil} {
		dir := Dir{Path: t.TempDir(), Written: new(atomic.Int64)}
		file := dir.NewFile(fields)
		runs, want := []*Run{file.NewRun(), file.NewRun()}, make([][]string, 2)
		for range 20 {
			i, b := r.IntN(2), vectortest.Batch(r, fields, r.IntN(50))
			must(t, runs[i].Write(b))
			want[i] = append(want[i], vectortest.Text(b)...)
		}
		for i, run := range runs {
			if !slices.Equal(text(t, run), want[i]) || run.Rows() != int64(len(want[i])) {
				t.Errorf("run %d differs from what was written", i)
			}
		}
		if written := dir.Written.Load(); written != runs[0].Size()+runs[1].Size() {
			t.Errorf("counted %d bytes", written)
		}
		if names, _ := os.ReadDir(dir.Path); len(names) > 0 {
			t.Errorf("the open file has a name: %v", names)
		}
		file.Close()
	}
}

func TestEqualKeysShareAPartition(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, field := range vectortest.Fields(r) {
		fields := []types.Field{field, {Type: types.BooleanType}}
		file := Dir{Path: t.TempDir()}.NewFile(fields)
		parts := file.NewPartitions(r.IntN(Levels))
		w, b := parts.NewPartitioner(), vectortest.Batch(r, fields, 300)
		for range 3 {
			b.Columns[0] = vectortest.Disguise(r, b.Columns[0].Flat(vector.New(field.Type)))
			must(t, w.Write(b, b.Columns))
		}
		must(t, w.Flush())
		home, rows := map[string]int{}, 0
		for i, run := range parts.Runs {
			for _, key := range text(t, run) {
				if other, seen := home[key]; seen && other != i {
					t.Fatalf("%s: %s is in partitions %d and %d", field.Type, key, other, i)
				}
				home[key] = i
				rows++
			}
		}
		if rows != 900 {
			t.Errorf("%s: %d rows", field.Type, rows)
		}
		file.Close()
	}
}

func TestEachLevelDividesAPartition(t *testing.T) {
	fields := []types.Field{{Type: types.BigIntType}}
	file := Dir{Path: t.TempDir()}.NewFile(fields)
	defer file.Close()
	run, b := file.NewRun(), vector.NewBatch(fields)
	for i := range int64(200 * Fanout * Fanout) {
		b.AppendValues(i << 10)
	}
	must(t, run.Write(b))
	for level := range 2 {
		parts := file.NewPartitions(level)
		w := parts.NewPartitioner()
		must(t, run.Each(t.Context(), func(b *vector.Batch) error { return w.Write(b, b.Columns) }))
		must(t, w.Flush())
		for _, part := range parts.Runs {
			if part.Rows() > 2*run.Rows()/Fanout {
				t.Fatalf("level %d: %d of %d rows in one partition", level, part.Rows(), run.Rows())
			}
		}
		run = parts.Runs[0]
	}
}

func TestErrorsNameTheDirectory(t *testing.T) {
	dir := Dir{Path: filepath.Join(t.TempDir(), "missing")}
	if err := dir.Check(); err == nil || !strings.Contains(err.Error(), dir.Path) {
		t.Errorf("a missing directory: %v", err)
	}
	err := dir.explain(&fs.PathError{Op: "write", Err: syscall.ENOSPC})
	if fault.KindOf(err) != fault.Limit || !strings.Contains(err.Error(), dir.Path+" is too full") {
		t.Errorf("a full disk: %v", err)
	}
}
