package textfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flightd/flightd/internal/fault"
)

const (
	// MaxRecordBytes is the size of the longest record, and so of the longest field.
	MaxRecordBytes = 32 << 20
	// MaxColumns is the most fields of a CSV record, and the most keys that are inferred for an object.
	MaxColumns = 10_000

	chunkBytes = 512 << 10
	slack      = 8 // the capacity after a chunk, for reading a word at a time
)

// CutCompression splits the extension of a compressed file from its name.
func CutCompression(name string) (plain, extension string) {
	extension = strings.ToLower(path.Ext(name))
	if slices.Contains([]string{".gz", ".zst", ".bz2", ".deflate", ".snappy", ".lz4"}, extension) {
		return name[:len(name)-len(extension)], extension
	}
	return name, ""
}

// Decode returns the text of a file of so many bytes, decompressed as its name says.
func Decode(file io.ReaderAt, size int64, name string) (_ io.Reader, err error) {
	var in io.Reader = bufio.NewReaderSize(io.NewSectionReader(file, 0, size), int(min(size, 2*chunkBytes)))
	switch _, extension := CutCompression(name); {
	case extension == "" || size == 0:
	case extension == ".gz":
		in, err = gzip.NewReader(in)
	case extension == ".deflate":
		in, err = zlib.NewReader(in)
	case extension == ".bz2":
		in = bzip2.NewReader(in)
	case extension == ".zst": // alone, it starts no goroutine and needs no closing
		in, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	default:
		return nil, fault.Unsupportedf("text that is compressed as %s", extension)
	}
	if err != nil {
		return nil, unreadable(err)
	}
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop)), nil
}

func unreadable(err error) error {
	if fault.KindOf(err) != fault.Internal || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.Corruptf("it cannot be read to its end: %w", err)
}

// chunk is whole records, the last of which has its line end.
type chunk struct {
	data    []byte
	line    int // the number of its first
	lineEnd byte
	unit    string // what is counted: lines, or the records of a JSON document
}

// placeOf names the line that holds an offset.
func (c *chunk) placeOf(offset int) string {
	return fmt.Sprintf("%s %d", c.unit, c.line+bytes.Count(c.data[:offset], []byte{c.lineEnd}))
}

func (c *chunk) errorAt(offset int, err error) error {
	return fmt.Errorf("%s: %w", c.placeOf(offset), err)
}

func (c *chunk) checkText() error {
	if utf8.Valid(c.data) && bytes.IndexByte(c.data, 0) < 0 {
		return nil
	}
	for offset := 0; ; {
		r, size := utf8.DecodeRune(c.data[offset:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return c.errorAt(offset, fault.Invalidf("the byte 0x%02X is not UTF-8 text; save the file as UTF-8", c.data[offset]))
		}
		offset += size
	}
}

var chunkPool = sync.Pool{New: func() any { return new(chunk) }}

// chunker cuts a stream into chunks. It is safe for concurrent use.
type chunker struct {
	lineEnd byte
	unit    string
	// cut returns the length of the whole records at the start of data.
	cut func(data []byte) int

	mu    sync.Mutex
	in    io.Reader
	rest  []byte // read, and not yet in a chunk
	lines int    // before rest
	err   error  // of the last read
}

func newChunker(in io.Reader) *chunker {
	k := &chunker{in: in, lineEnd: '\n', unit: "line"}
	k.cut = func(data []byte) int { return bytes.LastIndexByte(data, k.lineEnd) + 1 }
	return k
}

// fill reads until data has so many bytes, or the stream ends.
func (k *chunker) fill(data []byte, size int) []byte {
	data = slices.Grow(data, max(size-len(data), 0)+1+slack)
	for len(data) < size && k.err == nil {
		var n int
		n, k.err = k.in.Read(data[len(data):size])
		data = data[:len(data)+n]
	}
	return data
}

// ended reports whether the whole stream has been read.
func (k *chunker) ended() bool { return k.err == io.EOF } //nolint:errorlint // a wrapped one is a stream cut short

// peek returns the start of what is left, for use before the first chunk.
func (k *chunker) peek(size int) ([]byte, error) {
	if k.rest = k.fill(k.rest, size); k.err != nil && !k.ended() {
		return nil, unreadable(k.err)
	}
	return k.rest, nil
}

// skip drops bytes that peek returned.
func (k *chunker) skip(n int) {
	n = min(n, len(k.rest))
	k.lines += bytes.Count(k.rest[:n], []byte{k.lineEnd})
	k.rest = k.rest[n:]
}

// next refills c, or returns io.EOF.
func (k *chunker) next(c *chunk) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	*c = chunk{data: append(c.data[:0], k.rest...), line: k.lines + 1, lineEnd: k.lineEnd, unit: k.unit}
	end := 0
	for size := chunkBytes; end == 0; size *= 2 {
		if size > MaxRecordBytes {
			k.err = c.errorAt(0, fault.New(fault.Limit,
				"the record is longer than the limit of %d MiB; is a quote left open?", MaxRecordBytes>>20))
		}
		switch c.data = k.fill(c.data, min(size, MaxRecordBytes)); {
		case k.err == nil:
			end = k.cut(c.data)
		case !k.ended():
			return unreadable(k.err)
		case len(c.data) == 0:
			return io.EOF
		default:
			if c.data[len(c.data)-1] != k.lineEnd {
				c.data = append(c.data, k.lineEnd)
			}
			end = len(c.data)
		}
	}
	k.rest, c.data = append(k.rest[:0], c.data[end:]...), c.data[:end]
	k.lines += bytes.Count(c.data, []byte{k.lineEnd})
	return nil
}

// errEnough ends each without an error.
var errEnough = errors.New("enough has been read")

// each parses chunks until there are no more.
func (k *chunker) each(parse func(*chunk) error) error {
	c := chunkPool.Get().(*chunk)
	defer chunkPool.Put(c)
	for {
		err := k.next(c)
		if err == nil {
			err = c.checkText()
		}
		if err == nil {
			err = parse(c)
		}
		if err == io.EOF || errors.Is(err, errEnough) { //nolint:errorlint // as in ended
			return nil
		} else if err != nil {
			return err
		}
	}
}
