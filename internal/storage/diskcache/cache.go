// Package diskcache keeps blocks of remote files that never change in a local directory.
//
// A block is one file, named by a hash of its key, and ends in a checksum of the key and the
// bytes. Nothing is synced: a block that a crash cut or the disk damaged fails its checksum and
// is fetched again. The least recently used blocks go first, and after a restart the oldest.
// No failure here fails a read. One process uses a directory at a time.
package diskcache

import (
	"container/list"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

const (
	// folder is made inside the directory given, whose own mode and files are left alone.
	folder      = "flightd-blocks"
	sumSize     = 4
	diskPage    = 4 << 10
	privateDir  = 0o700
	privateFile = 0o600
)

var (
	blockName  = regexp.MustCompile(`^[0-9a-f]{64}$`)
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// Cache is bounded in bytes. It is safe for concurrent use.
type Cache struct {
	root  *os.Root
	lock  *os.File
	limit int64
	isOff atomic.Bool

	mu     sync.Mutex
	size   int64
	byName map[string]*list.Element
	order  list.List // of *entry, the most recently used first
}

type entry struct {
	name      string
	size      int64 // on disk
	isWriting bool
}

// Open returns the cache in dir, which it makes if need be, with what earlier runs left there.
func Open(dir string, limit int64) (*Cache, error) {
	c := &Cache{limit: limit, byName: map[string]*list.Element{}}
	if err := c.open(filepath.Join(dir, folder)); err != nil {
		c.Close()
		return nil, fmt.Errorf("disk cache %s: %w", dir, err)
	}
	return c, nil
}

func (c *Cache) open(dir string) (err error) {
	if err = os.MkdirAll(dir, privateDir); err != nil {
		return err
	}
	if c.root, err = os.OpenRoot(dir); err != nil {
		return err
	}
	if c.lock, err = c.root.Open("."); err != nil {
		return err
	}
	info, err := c.lock.Stat()
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && int(owner.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user", folder)
	}
	if err = syscall.Flock(int(c.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return errors.New("another process is using it; give each its own directory")
	}
	if err = errors.Join(err, c.lock.Chmod(privateDir)); err != nil {
		return err
	}
	return c.adopt()
}

// adopt takes over the blocks of earlier runs.
func (c *Cache) adopt() error {
	found, err := c.lock.Readdir(-1)
	slices.SortFunc(found, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range found {
		if info.Mode().IsRegular() && blockName.MatchString(info.Name()) {
			c.add(&entry{name: info.Name(), size: onDisk(info.Size())})
		}
	}
	c.makeRoom(0)
	return err
}

// Close lets another process use the directory.
func (c *Cache) Close() {
	c.isOff.Store(true)
	if c.root != nil {
		c.lock.Close()
		c.root.Close()
	}
}

func onDisk(size int64) int64 { return (size/diskPage + 1) * diskPage }

func nameOf(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:])
}

func checksum(key string, data []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(key), castagnoli), castagnoli, data)
}

func (c *Cache) add(e *entry) {
	c.byName[e.name] = c.order.PushFront(e)
	c.size += e.size
}

func (c *Cache) remove(at *list.Element) {
	e := c.order.Remove(at).(*entry)
	delete(c.byName, e.name)
	c.size -= e.size
	if err := c.root.Remove(e.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.turnOff(err)
	}
}

func (c *Cache) makeRoom(size int64) bool {
	for at := c.order.Back(); at != nil && c.size+size > c.limit; {
		newer := at.Prev()
		if !at.Value.(*entry).isWriting {
			c.remove(at)
		}
		at = newer
	}
	return c.size+size <= c.limit
}

func (c *Cache) turnOff(cause error) {
	if !c.isOff.Swap(true) {
		slog.Warn("the disk cache is off until the next start", "directory", c.root.Name(), "error", cause)
	}
}

// Get returns the block under a key, if it is there and sound. It uses buffer if that is large enough.
func (c *Cache) Get(key string, buffer []byte) ([]byte, bool) {
	name := nameOf(key)
	c.mu.Lock()
	at := c.byName[name]
	if at == nil || at.Value.(*entry).isWriting || c.isOff.Load() {
		c.mu.Unlock()
		return nil, false
	}
	c.order.MoveToFront(at)
	c.mu.Unlock()
	data, err := c.read(name, slices.Grow(buffer[:0], int(min(at.Value.(*entry).size, bufferSize))))
	if end := len(data) - sumSize; err == nil && end >= 0 && binary.BigEndian.Uint32(data[end:]) == checksum(key, data[:end]) {
		return data[:end], true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName[name] == at {
		c.remove(at)
	}
	return nil, false
}

func (c *Cache) read(name string, buffer []byte) ([]byte, error) {
	f, err := c.root.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	n, err := f.ReadAt(buffer[:cap(buffer)], 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffer[:n], err
}

// Put offers the cache a block.
func (c *Cache) Put(key string, data []byte) {
	e := &entry{name: nameOf(key), size: onDisk(int64(len(data)) + sumSize), isWriting: true}
	c.mu.Lock()
	if len(data) > BlockSize || e.size > c.limit || c.isOff.Load() || c.byName[e.name] != nil || !c.makeRoom(e.size) {
		c.mu.Unlock()
		return
	}
	c.add(e)
	c.mu.Unlock()
	err := c.write(e.name, data, checksum(key, data))
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.isWriting = false; err != nil {
		c.turnOff(err)
		c.remove(c.byName[e.name])
	}
}

func (c *Cache) write(name string, data []byte, sum uint32) error {
	f, err := c.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, privateFile)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, binary.Write(f, binary.BigEndian, sum), f.Close())
}
