package engine_test

import (
	"fmt"
	"testing"
)

// A top-N filters the scan below it by what its workers have seen so far.
func TestTopNOfATableIsTheStartOfItsSort(t *testing.T) {
	c := newClient(t)
	c.mustExecute("CREATE TABLE t (id BIGINT, day DATE, n INT, s STRING)", nil)
	for part := range 3 {
		c.mustExecute(fmt.Sprintf(`INSERT INTO t SELECT i, DATE '2024-01-01' + CAST(i %% 7 + %d AS INT),
			nullif(i * 7919 %% 10007, 5), concat('s', i %% 1009) FROM range(%d, %d) r(i)`, part, part*45_000, (part+1)*45_000), nil)
	}
	for _, order := range []string{"day DESC, id", "day, id DESC", "n, id", "n DESC NULLS FIRST, id", "s DESC, n, id", "-n, id"} {
		query := "SELECT id, upper(s) FROM t WHERE s LIKE '%1%' AND id % 3 > 0 ORDER BY " + order
		checkRows(t, query, c.mustQuery(query+" LIMIT 20 OFFSET 5"), c.mustQuery(query)[5:25])
	}
}
