package diskcache

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// remote counts its requests.
type remote struct {
	data     []byte
	requests atomic.Int64
}

func newRemote(seed byte, size int) *remote {
	r := &remote{data: make([]byte, size)}
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(r.data)
	return r
}

func (r *remote) Size() int64  { return int64(len(r.data)) }
func (r *remote) Close() error { return nil }

func (r *remote) ReadAt(dst []byte, offset int64) (int, error) {
	r.requests.Add(1)
	return bytes.NewReader(r.data).ReadAt(dst, offset)
}

func (r *remote) check(t *testing.T, c *Cache, key string, from, to int64) {
	t.Helper()
	got := make([]byte, to-from)
	if n, err := c.Wrap(key, r).ReadAt(got, from); err != nil || n != len(got) || !bytes.Equal(got, r.data[from:to]) {
		t.Errorf("bytes %d to %d: read %d with error %v, or they differ", from, to, n, err)
	}
}

// costs reads the whole file, and checks how many requests that took.
func (r *remote) costs(t *testing.T, c *Cache, key string, want int64) {
	t.Helper()
	r.requests.Store(0)
	if r.check(t, c, key, 0, r.Size()); r.requests.Load() != want {
		t.Errorf("%s took %d requests, want %d", key, r.requests.Load(), want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, dir string, limit int64) *Cache {
	c := must(Open(dir, limit))
	t.Cleanup(c.Close)
	return c
}

func blocks(dir string) []string { return must(filepath.Glob(filepath.Join(dir, folder, "*"))) }

func TestBlocksOutlastARestartInPrivate(t *testing.T) {
	dir, a, b := t.TempDir(), newRemote(1, 3*BlockSize+5), newRemote(2, 3*BlockSize+5)
	c := open(t, dir, 1<<30)
	a.costs(t, c, "a", 1)
	b.costs(t, c, "b", 1)
	if _, err := Open(dir, 1<<30); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("opening it twice: %v", err)
	}
	c.Close()
	c = open(t, dir, 1<<30)
	a.costs(t, c, "a", 0)
	b.costs(t, c, "b", 0)
	for _, name := range append(blocks(dir), filepath.Join(dir, folder)) {
		if mode := must(os.Stat(name)).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has the mode %s", name, mode)
		}
	}
}

func TestDamagedBlockIsFetchedAgain(t *testing.T) {
	for name, damage := range map[string]func(block, other string) error{
		"cut":     func(block, _ string) error { return os.Truncate(block, 1000) },
		"emptied": func(block, _ string) error { return os.Truncate(block, 0) },
		"longer":  func(block, _ string) error { return os.Truncate(block, 9*BlockSize) },
		"deleted": func(block, _ string) error { return os.Remove(block) },
		"swapped": func(block, other string) error { return os.WriteFile(block, must(os.ReadFile(other)), 0) },
		"flipped": func(block, _ string) error {
			data := must(os.ReadFile(block))
			data[77] ^= 1
			return os.WriteFile(block, data, 0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, r := t.TempDir(), newRemote(1, 2*BlockSize)
			c := open(t, dir, 1<<30)
			r.costs(t, c, "file", 1)
			if err := damage(blocks(dir)[0], blocks(dir)[1]); err != nil {
				t.Fatal(err)
			}
			r.costs(t, c, "file", 1)
			r.costs(t, c, "file", 0)
		})
	}
}

func TestSizeIsBounded(t *testing.T) {
	dir, r := t.TempDir(), newRemote(1, 20*BlockSize+99)
	for _, limit := range []int64{8 * BlockSize, 3 * BlockSize, 0} {
		c := open(t, dir, limit)
		var readers sync.WaitGroup
		for seed := range uint64(4) {
			readers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 30 {
					from := random.Int64N(r.Size())
					r.check(t, c, "file", from, min(from+random.Int64N(3*BlockSize), r.Size()))
				}
			})
		}
		readers.Wait()
		var size int64
		for _, name := range blocks(dir) {
			size += must(os.Stat(name)).Size()
		}
		if c.Close(); size > limit || size < limit/2 {
			t.Errorf("it holds %d bytes under a limit of %d", size, limit)
		}
	}
}

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	c, r := open(t, t.TempDir(), 2*bufferSize), newRemote(1, BlockSize)
	r.costs(t, c, "a", 1)
	r.costs(t, c, "b", 1)
	r.costs(t, c, "a", 0)
	r.costs(t, c, "c", 1)
	r.costs(t, c, "a", 0)
	r.costs(t, c, "b", 1)
}

func TestFailingDiskOnlyTurnsItOff(t *testing.T) {
	dir, r := t.TempDir(), newRemote(1, 2*BlockSize)
	c := open(t, dir, 1<<30)
	if err := os.Remove(filepath.Join(dir, folder)); err != nil {
		t.Fatal(err)
	}
	r.costs(t, c, "file", 1)
	r.costs(t, c, "file", 1)
	if !c.isOff.Load() {
		t.Error("it is still on")
	}
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	dir := t.TempDir()
	open(t, dir, 0).Close()
	notes := filepath.Join(dir, folder, "notes")
	if err := os.WriteFile(notes, []byte("mine"), fs.ModePerm); err != nil {
		t.Fatal(err)
	}
	if open(t, dir, 0); len(blocks(dir)) != 1 {
		t.Errorf("it holds %q", blocks(dir))
	}
}
