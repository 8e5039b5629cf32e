package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/flightd/flightd/blob"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/planner"
)

func TestQueryKeepsItsSnapshot(t *testing.T) {
	c := newClient(t)
	c.mustExecute("CREATE TABLE `a b` (n INT)", nil)
	c.mustExecute("INSERT INTO `a b` VALUES (1)", nil)
	st, err := c.PrepareTable(t.Context(), "default", "a b")
	if err != nil {
		t.Fatal(err)
	}
	before, err := st.Query(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	c.mustExecute("INSERT INTO `a b` VALUES (2)", nil)
	after, err := st.Query(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		old, oldErr := collect(t.Context(), before)
		fresh, freshErr := collect(t.Context(), after)
		if oldErr != nil || freshErr != nil || old.Len != 1 || fresh.Len != 2 {
			t.Fatalf("%d rows (%v) and %d rows (%v), want 1 and 2", old.Len, oldErr, fresh.Len, freshErr)
		}
	}
}

func TestOpaqueColumnsAreRefusedAlone(t *testing.T) {
	c := newClient(t)
	c.mustExecute("CREATE TABLE t (id INT)", nil)
	c.mustExecute("INSERT INTO t VALUES (1)", nil)
	err := c.fs.Publish(t.Context(), "default.db/t/schema/schema-1", []byte(`{"version": 3, "id": 1, "highestFieldId": 1,
		"fields": [{"id": 0, "name": "id", "type": "INT"}, {"id": 1, "name": "doc", "type": "TENSOR"}],
		"partitionKeys": [], "primaryKeys": [], "options": {}}`))
	if err != nil {
		t.Fatal(err)
	}
	checkRows(t, "the other column", c.mustQuery("SELECT id FROM t"), [][]types.Value{{int64(1)}})
	for _, text := range []string{"SELECT * FROM t", "SELECT id FROM t WHERE doc IS NULL"} {
		_, err := c.plan(text, nil)
		if fault.KindOf(err) != fault.Unsupported || !strings.Contains(err.Error(), `"doc" of type TENSOR`) {
			t.Errorf("%s: %v, want a refusal that names the column", text, err)
		}
	}
}

func manyValues(rows int) string {
	var text strings.Builder
	text.WriteString("INSERT INTO t VALUES ")
	for i := range rows {
		fmt.Fprintf(&text, "(%d, 'name %d', %d.5, DATE '2024-01-%02d'),", i, i, i, 1+i%28)
	}
	return strings.TrimSuffix(text.String(), ",")
}

func TestInsertOfManyValues(t *testing.T) {
	const rows = 100_000
	c := newClient(t)
	c.mustExecute("CREATE TABLE t (id BIGINT, name STRING, price DOUBLE, day DATE)", nil)
	c.mustExecute(manyValues(rows), nil)
	checkRows(t, "rows whose cells belong together",
		c.mustQuery("SELECT count(*) FROM t WHERE name = 'name ' || id::STRING AND price = id + 0.5"),
		[][]types.Value{{int64(rows)}})
}

func TestSelectListLimit(t *testing.T) {
	text := "SELECT 1"
	for width := 1; width <= planner.MaxColumns; width *= 2 {
		text = "SELECT *, * FROM (" + text + ")"
	}
	if _, err := newClient(t).Prepare(t.Context(), text); fault.KindOf(err) != fault.Limit {
		t.Errorf("got %v, want a limit", err)
	}
}

func TestBlobs(t *testing.T) {
	const payloadBytes = 2 << 20
	var rows [][]types.Value
	for i, size := range []int{0, 700_000, 700_000, 700_000, 3 << 20, 5, 700_000} {
		rows = append(rows, []types.Value{int64(i), strings.Repeat(fmt.Sprint(i), size)})
	}
	rows = append(rows, []types.Value{int64(len(rows)), nil})
	c := newClient(t)
	c.mustExecute("CREATE TABLE images (id INT, image BLOB)", nil)
	c.mustExecute("CREATE TABLE copies (id INT, image BLOB)", nil)
	c.mustExecute("INSERT INTO images VALUES (?, ?)", batchOf(rows, types.BigIntType, types.BytesType))

	t.Run("payloads come in small batches", func(t *testing.T) {
		var got [][]types.Value
		err := each(t.Context(), c.mustPlan("SELECT * FROM images ORDER BY id"), func(b *vector.Batch) error {
			if size := len(b.Columns[1].Data); b.Len > 1 && size > payloadBytes {
				t.Errorf("a batch of %d rows has %d bytes", b.Len, size)
			}
			got = append(got, rowsOf(b)...)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		checkRows(t, "payloads", got, rows)
	})
	t.Run("descriptors address the payloads", func(t *testing.T) {
		got := c.mustQuery("SELECT * FROM (SELECT * FROM images /*+ OPTIONS('blob-as-descriptor' = 'true') */) ORDER BY id")
		for _, row := range got[:len(got)-1] {
			row[1] = readDescriptor(t, c.fs, row[1].(string))
		}
		checkRows(t, "described payloads", got, rows)
	})
	t.Run("a copy has payloads whatever the session reads", func(t *testing.T) {
		c := c.reopen(t, ampleMemory)
		c.mustExecute("SET 'blob-as-descriptor' = 'true'", nil)
		c.mustExecute("INSERT INTO copies SELECT * FROM images", nil)
		checkRows(t, "copies",
			c.mustQuery("SELECT * FROM copies /*+ OPTIONS('blob-as-descriptor' = 'false') */ ORDER BY id"), rows)
	})
	t.Run("a payload needs memory", func(t *testing.T) {
		c := c.reopen(t, payloadBytes)
		if _, err := collect(t.Context(), c.mustPlan("SELECT image FROM images")); fault.KindOf(err) != fault.Limit {
			t.Errorf("got %v, want a limit", err)
		}
		checkRows(t, "small payloads", c.mustQuery("SELECT * FROM images WHERE id < 4 ORDER BY id"), rows[:4])
	})
}

func readDescriptor(t *testing.T, fs storage.FS, descriptor string) string {
	d, err := blob.ParseDescriptor([]byte(descriptor))
	if err != nil {
		t.Fatal(err)
	}
	path, err := fs.Path(d.URI)
	if err != nil {
		t.Fatal(err)
	}
	data, err := storage.ReadFile(t.Context(), fs, path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data[d.Offset : d.Offset+d.Length])
}
