package engine_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/internal/types"
)

// changeKinds are tables of (id, day, n, note), by what follows those columns. In each, a
// row that is inserted under a new id is stored as it is.
var changeKinds = map[string]string{
	"append":           `) PARTITIONED BY (day)`,
	"bucketed":         `) WITH ('bucket' = '2', 'bucket-key' = 'n')`,
	"vectors":          `) PARTITIONED BY (day) WITH ('deletion-vectors.enabled' = 'true')`,
	"bucketed vectors": `) WITH ('deletion-vectors.enabled' = 'true', 'bucket' = '2', 'bucket-key' = 'id')`,
	"tracked":          `) PARTITIONED BY (day) WITH ('row-tracking.enabled' = 'true')`,
	"tracked vectors":  `) WITH ('row-tracking.enabled' = 'true', 'deletion-vectors.enabled' = 'true')`,
	"evolution": `) PARTITIONED BY (day) WITH ('row-tracking.enabled' = 'true',
		'data-evolution.enabled' = 'true')`,
	"blobs":        `) WITH ('blob.target-file-size' = '60 b')`,
	"blob vectors": `) WITH ('deletion-vectors.enabled' = 'true')`,

	"key":             byID + `WITH ('bucket' = '2')`,
	"dynamic":         byID + `WITH ('dynamic-bucket.target-row-num' = '8')`,
	"cross":           byID + `PARTITIONED BY (day)`,
	"cross sums":      byID + `PARTITIONED BY (day) WITH (` + sums + `)`,
	"partitioned key": `, PRIMARY KEY (id, day) NOT ENFORCED) PARTITIONED BY (day) WITH ('bucket' = '1')`,
	"key vectors":     byID + `WITH ('bucket' = '2', 'deletion-vectors.enabled' = 'true')`,
	"sums":            byID + `WITH ('bucket' = '2', ` + sums + `)`,
	"summed vectors":  byID + `WITH ('bucket' = '2', 'deletion-vectors.enabled' = 'true', ` + sums + `)`,
	"first":           byID + `WITH ('bucket' = '2', 'merge-engine' = 'first-row')`,
	"partial":         byID + `WITH ('bucket' = '2', 'merge-engine' = 'partial-update')`,
	"groups":          byID + `WITH ('merge-engine' = 'partial-update', 'fields.n.sequence-group' = 'note')`,
	"sequence":        byID + `WITH ('bucket' = '2', 'sequence.field' = 'n')`,
	"ignore delete":   byID + `WITH ('bucket' = '2', 'ignore-delete' = 'true')`,
}

const (
	byID = `, PRIMARY KEY (id) NOT ENFORCED) `
	sums = `'merge-engine' = 'aggregation', 'fields.n.aggregate-function' = 'sum'`
)

type item struct {
	day   string
	n     int64
	note  types.Value
	rowID types.Value // once it has been seen
}

// changeModel is a table and the rows that it must hold.
type changeModel struct {
	client
	*rand.Rand
	kind  string
	items map[int64]item
}

func TestChangesAgreeWithModel(t *testing.T) {
	for i, kind := range slices.Sorted(maps.Keys(changeKinds)) {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			m := &changeModel{newClient(t), rand.New(rand.NewPCG(5, uint64(i))), kind, map[int64]item{}}
			noteType := map[bool]string{true: "BLOB", false: "STRING"}[strings.HasPrefix(kind, "blob")]
			m.mustExecute("CREATE TABLE t (id BIGINT, day STRING, n BIGINT, note "+noteType+changeKinds[kind], nil)
			steps := []func() (string, [][]types.Value, int){
				m.insert, m.update, m.clearNotes, m.delete, m.merge, m.batch, m.move,
			}
			for step := range 35 {
				text, params, want := steps[min(step, m.IntN(len(steps)))]()
				m.run(text, params, want)
			}
		})
	}
}

func (m *changeModel) run(text string, params [][]types.Value, want int) {
	m.t.Helper()
	batch := batchOf(params, types.BigIntType, types.BigIntType)
	if params == nil {
		batch = nil
	}
	if got, err := m.execute(text, batch); err != nil || got != int64(want) {
		m.t.Fatalf("%s %v: %d rows, want %d: %v", text, params, got, want, err)
	}
	rowID := "NULL"
	if strings.Contains(changeKinds[m.kind], "row-tracking") || strings.HasPrefix(m.kind, "blob") {
		rowID = "_ROW_ID"
	}
	got := m.mustQuery("SELECT id, day, n, note, " + rowID + " FROM t ORDER BY id")
	var rows [][]types.Value
	for i, id := range slices.Sorted(maps.Keys(m.items)) {
		it := m.items[id]
		if it.rowID == nil && i < len(got) {
			it.rowID = got[i][4]
			m.items[id] = it
		}
		rows = append(rows, []types.Value{id, it.day, it.n, it.note, it.rowID})
	}
	checkRows(m.t, fmt.Sprint(text, params), got, rows)
}

func (m *changeModel) newItem() item {
	return item{day: string(rune('a' + m.IntN(3))), n: m.Int64N(100), note: fmt.Sprint("note ", m.IntN(1000))}
}

func (it item) values(id int64) string {
	return fmt.Sprintf("(%d, '%s', %d, '%s')", id, it.day, it.n, it.note)
}

const idRange = 60

func (m *changeModel) insert() (string, [][]types.Value, int) {
	var rows []string
	for id := m.Int64N(idRange); len(rows) < 12; id++ {
		if _, taken := m.items[id]; !taken {
			m.items[id] = m.newItem()
			rows = append(rows, m.items[id].values(id))
		}
	}
	return "INSERT INTO t VALUES " + strings.Join(rows, ", "), nil, len(rows)
}

// each changes the rows that a random condition picks. A false result deletes one.
func (m *changeModel) each(head string, change func(*item) bool) (string, [][]types.Value, int) {
	k, day, count := m.Int64N(idRange), m.newItem().day, 0
	conditions := []struct {
		text  string
		holds func(int64, item) bool
	}{
		{fmt.Sprint("id = ", k), func(id int64, _ item) bool { return id == k }},
		{fmt.Sprint("id % 5 = ", k%5), func(id int64, _ item) bool { return id%5 == k%5 }},
		{fmt.Sprint("n BETWEEN ", k, " AND ", k+20), func(_ int64, it item) bool { return k <= it.n && it.n <= k+20 }},
		{"day = '" + day + "'", func(_ int64, it item) bool { return it.day == day }},
	}
	condition := conditions[m.IntN(len(conditions))]
	for id, it := range m.items {
		if !condition.holds(id, it) {
			continue
		}
		if count++; change(&it) {
			m.items[id] = it
		} else {
			delete(m.items, id)
		}
	}
	return head + " WHERE " + condition.text, nil, count
}

func (m *changeModel) update() (string, [][]types.Value, int) {
	return m.each("UPDATE t SET n = n - 3", func(it *item) bool { it.n -= 3; return true })
}

func (m *changeModel) clearNotes() (string, [][]types.Value, int) {
	return m.each("UPDATE t SET note = CASE WHEN n % 2 = 0 THEN 'even' END", func(it *item) bool {
		it.note = map[bool]types.Value{true: "even"}[it.n%2 == 0]
		return true
	})
}

func (m *changeModel) move() (string, [][]types.Value, int) {
	if slices.Contains([]string{"evolution", "cross sums", "partitioned key"}, m.kind) {
		return m.insert()
	}
	return m.each("UPDATE t SET day = 'b'", func(it *item) bool { it.day = "b"; return true })
}

func (m *changeModel) delete() (string, [][]types.Value, int) {
	return m.each("DELETE FROM t", func(*item) bool { return false })
}

func (m *changeModel) merge() (string, [][]types.Value, int) {
	var rows []string
	for _, id := range m.Perm(idRange)[:15] {
		id, source := int64(id), m.newItem()
		rows = append(rows, source.values(id))
		switch it, matched := m.items[id]; {
		case !matched:
			m.items[id] = source
		case source.n < 40:
			delete(m.items, id)
		default:
			it.n, it.note = source.n-it.n, source.note
			m.items[id] = it
		}
	}
	return "MERGE INTO t USING (VALUES " + strings.Join(rows, ", ") + `) s (id, day, n, note) ON t.id = s.id
		WHEN MATCHED AND s.n < 40 THEN DELETE WHEN MATCHED THEN UPDATE SET n = s.n - t.n, note = s.note
		WHEN NOT MATCHED THEN INSERT *`, nil, len(rows)
}

// batch has few ids, so that rows of parameters meet what earlier ones did.
func (m *changeModel) batch() (text string, params [][]types.Value, count int) {
	text = `MERGE INTO t USING (SELECT ?::BIGINT AS id, ?::BIGINT AS n) s ON t.id = s.id
		WHEN MATCHED AND (t.n + s.n) % 3 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET n = t.n + s.n`
	definition := changeKinds[m.kind]
	inserts := !strings.Contains(definition, "merge-engine") && m.kind != "sequence" && m.kind != "ignore delete"
	if inserts {
		text += " WHEN NOT MATCHED THEN INSERT VALUES (s.id, 'a', s.n, 'new')"
	}
	for first := m.Int64N(idRange); len(params) < 12; {
		id, n := first+m.Int64N(4), m.Int64N(9)
		params = append(params, []types.Value{id, n})
		switch it, matched := m.items[id]; {
		case !matched && !inserts:
			continue
		case !matched:
			m.items[id] = item{day: "a", n: n, note: "new"}
		case (it.n+n)%3 == 0:
			delete(m.items, id)
		default:
			it.n += n
			m.items[id] = it
		}
		count++
	}
	return text, params, count
}

func TestTwoServersCountExactly(t *testing.T) {
	const clients, rounds = 16, 4
	for _, kind := range []string{"key", "dynamic", "key vectors", "sums", "first", "append", "vectors", "evolution"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			one := newClient(t)
			servers := []client{one, one.reopen(t, ampleMemory)}
			one.mustExecute("CREATE TABLE t (id BIGINT, day STRING, n BIGINT, note STRING"+changeKinds[kind], nil)
			one.mustExecute("INSERT INTO t VALUES (1, 'a', 0, ''), (2, 'b', 0, '')", nil)
			var group errgroup.Group
			for c := range clients {
				group.Go(func() (err error) {
					for range rounds {
						rows, failure := servers[c%2].execute("UPDATE t SET n = n + 1", nil)
						if failure == nil && rows != 2 {
							failure = fmt.Errorf("%d rows were updated", rows)
						}
						err = cmp.Or(err, failure)
					}
					return err
				})
			}
			if err := group.Wait(); err != nil {
				t.Fatal(err)
			}
			want := []types.Value{int64(clients * rounds)}
			checkRows(t, "counts", one.mustQuery("SELECT n FROM t"), [][]types.Value{want, want})
		})
	}
}

// Each statement would have read the other's row, had it been there.
func TestRacingMergesInsertOnce(t *testing.T) {
	one := newClient(t)
	servers := []client{one, one.reopen(t, ampleMemory)}
	one.mustExecute("CREATE TABLE t (id BIGINT) PARTITIONED BY (id)", nil)
	var group errgroup.Group
	for c := range 4 {
		group.Go(func() (err error) {
			for id := 0; id < 10 && err == nil; id++ {
				text := "MERGE INTO t USING (SELECT %[1]d AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *"
				if c >= 2 {
					text = "INSERT INTO t SELECT %[1]d WHERE NOT EXISTS (SELECT 1 FROM t WHERE id = %[1]d)"
				}
				_, err = servers[c%2].execute(fmt.Sprintf(text, id), nil)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	got := one.mustQuery("SELECT count(*), count(DISTINCT id) FROM t")
	checkRows(t, "rows", got, [][]types.Value{{int64(10), int64(10)}})
}

func TestUpdateIsNotStarvedByInserts(t *testing.T) {
	c := newClient(t)
	c.mustExecute(`CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT) WITH ('bucket' = '1')
		AS SELECT i, 0 FROM range(50000) r(i)`, nil)
	var group errgroup.Group
	done := make(chan struct{})
	for range 4 {
		group.Go(func() error {
			for range 5000 {
				select {
				case <-done:
					return nil
				default:
				}
				if _, err := c.execute("INSERT INTO t VALUES (-1, 0)", nil); err != nil {
					return err
				}
			}
			return fmt.Errorf("the update is still waiting")
		})
	}
	rows, err := c.execute("UPDATE t SET n = n + 1 WHERE id >= 0", nil)
	close(done)
	if err := cmp.Or(err, group.Wait()); err != nil || rows != 50000 {
		t.Fatalf("%d rows: %v", rows, err)
	}
}

// These rows span batches, workers and files, and in little memory several sorted runs.
func TestLargeChanges(t *testing.T) {
	const rows = 140_000
	for _, kind := range []string{"append", "vectors", "tracked", "evolution", "key", "sums", "first", "summed vectors"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c := newClient(t).reopen(t, 48<<20)
			c.mustExecute("CREATE TABLE t (id BIGINT, day STRING, n BIGINT, note STRING"+changeKinds[kind], nil)
			c.mustExecute(fmt.Sprintf("INSERT INTO t SELECT i, 'a', i, 'row ' || i FROM range(%d) r(i)", rows), nil)
			c.mustExecute("UPDATE t SET n = -n WHERE id % 3 = 0", nil)
			c.mustExecute("DELETE FROM t WHERE id // 10000 % 4 = 1", nil)
			var count, sum int64
			for id := range int64(rows) {
				if id/10000%4 != 1 {
					count, sum = count+1, sum+id*map[bool]int64{true: -1, false: 1}[id%3 == 0]
				}
			}
			got := c.mustQuery("SELECT count(*), sum(n)::BIGINT FROM t WHERE abs(n) = id AND note = 'row ' || id")
			checkRows(t, kind, got, [][]types.Value{{count, sum}})
		})
	}
}
