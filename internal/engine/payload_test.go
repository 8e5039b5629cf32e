package engine_test

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flightd/flightd/catalog"
	"github.com/flightd/flightd/internal/auth"
	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/engine"
	"github.com/flightd/flightd/internal/exec"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/memory"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
)

// meteredFS counts what is asked of files with a suffix, which is .blob unless it is set.
type meteredFS struct {
	storage.FS
	suffix              string
	delay               time.Duration
	opens, reads, bytes atomic.Int64
	underWay            atomic.Int64
	overlapped          atomic.Bool
}

type meteredFile struct {
	storage.File
	fs *meteredFS
}

func (m *meteredFS) Open(ctx context.Context, path string) (storage.File, error) {
	f, err := m.FS.Open(ctx, path)
	if err != nil || !strings.HasSuffix(path, cmp.Or(m.suffix, ".blob")) {
		return f, err
	}
	m.opens.Add(1)
	return meteredFile{f, m}, nil
}

func (f meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	f.fs.reads.Add(1)
	f.fs.bytes.Add(int64(len(p)))
	if f.fs.underWay.Add(1) > 1 {
		f.fs.overlapped.Store(true)
	}
	defer f.fs.underWay.Add(-1)
	time.Sleep(f.fs.delay)
	return f.File.ReadAt(p, offset)
}

func (m *meteredFS) reset() {
	m.opens.Store(0)
	m.reads.Store(0)
	m.bytes.Store(0)
	m.overlapped.Store(false)
}

// imageTable fills images (id, image) with random payloads, and returns a client of limited memory
// that has the files' indexes cached. The row after the last is NULL.
func imageTable(t *testing.T, limit int64, count, size int, fileSize string) (client, *meteredFS, []string) {
	c := newClient(t)
	random, images, rows := rand.NewChaCha8([32]byte{}), []string{}, [][]types.Value{}
	for id := range count {
		image := make([]byte, size)
		_, _ = random.Read(image)
		images, rows = append(images, string(image)), append(rows, []types.Value{int64(id), string(image)})
	}
	c.mustExecute("CREATE TABLE images (id INT, image BLOB) WITH ('blob.target-file-size' = '"+fileSize+"')", nil)
	c.mustExecute("INSERT INTO images VALUES (?, ?)",
		batchOf(append(rows, []types.Value{int64(count), nil}), types.BigIntType, types.BytesType))
	fs, budget := &meteredFS{FS: c.fs}, memory.NewBudget(limit)
	e := engine.New(engine.Config{
		Catalog: catalog.NewFilesystem(fs, cache.New(64<<20)), FS: fs, Budget: budget, Workers: 2,
	})
	t.Cleanup(func() {
		if e.Close(); budget.Used() != 0 {
			t.Errorf("%d bytes are still reserved", budget.Used())
		}
	})
	c = client{e.NewSession(auth.Everyone), t, fs}
	c.mustQuery("SELECT sum(octet_length(image)) FROM images")
	fs.reset()
	return c, fs, images
}

func column[T any](values ...T) (rows [][]types.Value) {
	for _, value := range values {
		rows = append(rows, []types.Value{value})
	}
	return rows
}

func sha(payload string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(payload))) }

func TestOnlyWantedPayloadsAreRead(t *testing.T) {
	const count, size, framing = 300, 20_000, 16
	c, fs, images := imageTable(t, 24<<20, count, size, "1mb")
	for _, test := range []struct {
		text  string
		want  [][]types.Value
		bytes int64
	}{
		{"SELECT image FROM images WHERE id % 150 = 7 ORDER BY id", column(images[7], images[157]), 2 * size},
		{"SELECT image FROM images LIMIT 1 OFFSET 5", column(images[5]), size},
		{"SELECT image FROM images ORDER BY id DESC LIMIT 2 OFFSET 1", column(images[299], images[298]), 2 * size},
		{"SELECT b.image FROM images a JOIN images b ON b.id = a.id + 1 WHERE a.id = 3 AND a.image IS NOT NULL", column(images[4]), size},
		{"SELECT p FROM (SELECT id, lag(image) OVER (ORDER BY id) p FROM images) WHERE id = 9", column(images[8]), size},
		{ // 300,000 references do not fit the memory
			"SELECT image FROM (SELECT *, row_number() OVER (PARTITION BY range ORDER BY id) n FROM images, range(1000)) " +
				"WHERE n = 3 AND range + n = 3", column(images[2]), size,
		},
		{"SELECT image FROM images, range(1000) ORDER BY range, id LIMIT 1 OFFSET 300000", column(images[300000%(count+1)]), size},
		{"SELECT sum(octet_length(image)) FROM images", column(int64(count * size)), 0},
		{"SELECT max(octet_length(substring(image, 11))) FROM images", column(int64(size - 10)), 0},
		{"SELECT blob_length(image) + blob_offset(blob_descriptor(image)) FROM images WHERE id = 0", column(int64(size + 4)), 0},
		{"SELECT count(*) FROM images WHERE blob_uri(image) LIKE '%/images/bucket-0/%.blob'", column(int64(count)), 0},
		{"SELECT substring(image, 101, 50) FROM images WHERE id = 1", column(images[1][100:150]), 50},
		{"SELECT substring(substring(image, -30), 2, 999) FROM images WHERE id = 1", column(images[1][size-29:]), 29},
		{"SELECT substring(image, 30000, 5) FROM images WHERE id = 1", column(""), 0},
		{"SELECT hex(substring(image, 1, 4)) FROM images WHERE id = 2", column(fmt.Sprintf("%X", images[2][:4])), 4},
		{fmt.Sprintf("SELECT id FROM images WHERE substring(image, 1, 4) = X'%x'", images[77][:4]), column(int64(77)), 4 * count},
		{"SELECT sha256(image) FROM images ORDER BY id DESC LIMIT 2", column[any](nil, sha(images[299])), size},
		{"SELECT h FROM (SELECT id, sha256(image) h FROM images) LIMIT 1", column(sha(images[0])), size},
		{fmt.Sprintf("SELECT id FROM images WHERE sha256(image) = '%s' AND id = 6", sha(images[6])), column(int64(6)), size},
		{"SELECT md5(image) FROM images WHERE id = 6", column(fmt.Sprintf("%x", md5.Sum([]byte(images[6])))), size},
		{"SELECT CAST(image AS BYTES) FROM images ORDER BY -id LIMIT 1 OFFSET 1", column(images[299]), size},
		{"SELECT count(*) FROM images GROUP BY sha256(image) ORDER BY 1 DESC LIMIT 1", column(int64(1)), count * size},
	} {
		fs.reset()
		checkRows(t, test.text, c.mustQuery(test.text), test.want)
		if got := fs.bytes.Load(); got < test.bytes || got > test.bytes+test.bytes/size*framing {
			t.Errorf("%s read %d bytes for %d", test.text, got, test.bytes)
		}
	}
}

func TestChangesReadPayloads(t *testing.T) {
	c, _, images := imageTable(t, ampleMemory, 4, 100, "1mb")
	c.mustExecute(fmt.Sprintf("DELETE FROM images WHERE sha256(image) = '%s' OR image IS NULL", sha(images[1])), nil)
	c.mustExecute("UPDATE images SET image = substring(image, 3, 5) WHERE id = 2", nil)
	c.mustExecute("CREATE TABLE heads (id INT, head BYTES)", nil)
	c.mustExecute("INSERT INTO heads SELECT id, substring(image, 1, 8) FROM images", nil)
	checkRows(t, "heads", c.mustQuery("SELECT head FROM heads ORDER BY id"), column(images[0][:8], images[2][2:7], images[3][:8]))
}

func TestPayloadsBeyondTheMemory(t *testing.T) {
	c, _, images := imageTable(t, 12<<20, 200, 100_000, "256mb")
	checkRows(t, "many values as BYTES", c.mustQuery("SELECT sum(octet_length(CAST(image AS BYTES))) FROM images"), column(int64(20_000_000)))
	checkRows(t, "a comparison", c.mustQuery(fmt.Sprintf("SELECT id FROM images WHERE image = X'%x'", images[150])), column(int64(150)))

	c, fs, images := imageTable(t, 4<<20, 1, 9<<20, "256mb")
	checkRows(t, "a hash", c.mustQuery("SELECT sha256(image) FROM images"), column[any](sha(images[0]), nil))
	fs.reset()
	for text, ctx := range map[string]context.Context{
		"SELECT CAST(image AS BYTES) FROM images":         t.Context(),
		"SELECT image FROM images":                        t.Context(),
		"SELECT substring(image, 1, 3000000) FROM images": exec.WithMessageLimit(t.Context(), exec.MessageLimit{Bytes: 2_500_000}),
	} {
		_, err := collect(ctx, c.mustPlan(text))
		showsRoute := strings.Contains(text, "CAST") || strings.Contains(fmt.Sprint(err), "blob_descriptor")
		if fault.KindOf(err) != fault.Limit || fs.bytes.Load() > 0 || !showsRoute {
			t.Errorf("%s: %v, after %d bytes", text, err, fs.bytes.Load())
		}
	}
}

func TestReadsAreCoalesced(t *testing.T) {
	c, fs, images := imageTable(t, ampleMemory, 1000, 1000, "25kb")
	files := c.mustQuery("SELECT count(DISTINCT blob_uri(image)) FROM images")[0][0].(int64)
	for _, clause := range []string{"", "WHERE id % 3 = 0", "ORDER BY id DESC", "ORDER BY hash(id)"} {
		fs.reset()
		for _, row := range c.mustQuery("SELECT id, image FROM images " + clause) {
			if id := row[0].(int64); id < 1000 && row[1] != images[id] {
				t.Fatalf("%s: row %d has another payload", clause, id)
			}
		}
		if files < 30 || fs.opens.Load() > files || fs.reads.Load() > files+2 {
			t.Errorf("%s: %d opens and %d reads of %d files", clause, fs.opens.Load(), fs.reads.Load(), files)
		}
	}
}

func TestSlowReadsOverlap(t *testing.T) {
	c, fs, images := imageTable(t, ampleMemory, 4, 5<<20, "256mb")
	fs.delay = 20 * time.Millisecond
	var heads, halves []string
	for _, image := range images {
		heads, halves = append(heads, image[:4]), append(halves, image[:3<<19])
	}
	for text, want := range map[string][][]types.Value{
		"SELECT substring(image, 1, 4) FROM images WHERE id < 4 ORDER BY id":       column(heads...),
		"SELECT substring(image, 1, 1572864) FROM images WHERE id < 4 ORDER BY id": column(halves...),
		"SELECT sha256(image) FROM images WHERE id = 1":                            column(sha(images[1])),
	} {
		fs.reset()
		if checkRows(t, text, c.mustQuery(text), want); !fs.overlapped.Load() {
			t.Errorf("%s read one piece at a time", text)
		}
	}
}
