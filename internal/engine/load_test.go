package engine_test

import (
	"testing"

	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/storage/storagetest"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

func TestReplaceThatFailsAnywhereLeavesTheOldTable(t *testing.T) {
	fs := storagetest.Wrap(storagetest.Local(t, t.TempDir()))
	c := client{fs: fs}.reopen(t, ampleMemory)
	old, loaded := [][]types.Value{{"old"}}, [][]types.Value{{int64(1)}, {int64(2)}}
	load := engine.Load{
		Database: "default", Table: "t", Create: true, IfExists: engine.Replace,
		Fields: []types.Field{{Name: "n", Type: types.BigIntType}},
		Rows:   func(sink vector.Sink) error { return sink(batchOf(loaded, types.BigIntType)) },
	}
	failures := 0
	for n, calls := 1, 1; n <= calls; n++ {
		c.mustExecute("DROP TABLE IF EXISTS t", nil)
		c.mustExecute("CREATE TABLE t WITH ('flightd.upkeep' = 'false') AS SELECT 'old' AS s", nil)
		fs.FailAt(n)
		_, err := c.Load(t.Context(), load)
		calls = max(calls, len(fs.Ops()), n+types.Bit(err != nil))
		fs.Intercept(nil)
		want := loaded
		if err != nil {
			want = old
			failures++
		}
		checkRows(t, "t", c.mustQuery("SELECT * FROM t ORDER BY 1"), want)
	}
	if failures < 10 {
		t.Errorf("only %d loads failed", failures)
	}
}
