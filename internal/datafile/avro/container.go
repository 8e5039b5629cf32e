package avro

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
)

// Limits on a container. Paimon ends a block at the first row that takes it past 64 KB.
const (
	maxBlockSize  = 256 << 20
	maxHeaderSize = 16 << 20
)

const (
	magic      = "Obj\x01"
	markerSize = 16
)

// Container is the table of contents of a file. It is immutable.
type Container struct {
	Schema []byte // the writer's, as JSON
	Blocks []Block

	inflate inflater
}

// Block locates some records.
type Block struct {
	Records      int64
	Offset, Size int64 // of their stored bytes
}

// OpenContainer reads a file through and checks its framing.
func OpenContainer(in datafile.Input) (*Container, error) {
	const window = 1 << 20
	s := &scanner{r: bufio.NewReaderSize(io.NewSectionReader(in, 0, in.Size), int(min(in.Size, window))), size: in.Size}
	if string(s.bytes(int64(len(magic)))) != magic && s.err == nil {
		return nil, fault.Corruptf("it is not an Avro file")
	}
	metadata := s.metadata()
	marker := s.bytes(markerSize)
	c := &Container{Schema: metadata["avro.schema"]}
	for s.err == nil && s.at < s.size {
		b := Block{Records: s.long(), Size: s.long(), Offset: s.at}
		s.skip(b.Size)
		if ending := s.bytes(markerSize); s.err == nil && (b.Records < 0 || !bytes.Equal(ending, marker)) {
			return nil, fault.Corruptf("a block does not end in the file's marker")
		}
		if b.Records > maxBlockSize || b.Size > maxBlockSize {
			s.fail(errBlockSize)
		}
		c.Blocks = append(c.Blocks, b)
	}
	if s.err != nil {
		return nil, s.err
	}
	name := string(metadata["avro.codec"])
	if c.inflate = inflaters[name]; c.inflate == nil {
		return nil, fault.Unsupportedf("the Avro codec %q", name)
	}
	return c, nil
}

// Inflate returns the records of a block that is stored as src. It reuses dst.
func (c *Container) Inflate(dst, src []byte) ([]byte, error) {
	dst, err := c.inflate(dst[:0], src)
	if err != nil && !errors.Is(err, errBlockSize) {
		err = fault.Corruptf("a block does not inflate: %w", err)
	}
	return dst, err
}

var errCutShort = fault.Corruptf("it is cut short")

// scanner reads a file forwards. After an error it returns zeros.
type scanner struct {
	r        *bufio.Reader
	at, size int64
	err      error
}

func (s *scanner) fail(err error) {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutShort
	}
	if s.err == nil {
		s.err = err
	}
}

// advance reports whether the next n bytes can be read, and counts them.
func (s *scanner) advance(n int64) bool {
	if n < 0 || n > s.size-s.at {
		s.fail(errCutShort)
	}
	s.at += n
	return s.err == nil
}

func (s *scanner) skip(n int64) {
	if s.advance(n) {
		_, err := s.r.Discard(int(n))
		s.fail(err)
	}
}

func (s *scanner) bytes(n int64) []byte {
	if !s.advance(n) {
		return nil
	}
	data := make([]byte, n)
	_, err := io.ReadFull(s.r, data)
	s.fail(err)
	return data
}

func (s *scanner) long() int64 {
	next, err := s.r.Peek(binary.MaxVarintLen64)
	value, n := binary.Varint(next)
	if n <= 0 {
		s.fail(err)
		s.fail(errCutShort)
	}
	if s.skip(int64(n)); s.err != nil {
		return 0
	}
	return value
}

func (s *scanner) metadata() map[string][]byte {
	sized := func() []byte {
		n := s.long()
		if n <= s.size && s.at+n > maxHeaderSize {
			s.fail(fault.New(fault.Limit, "its header has more than %d MiB", maxHeaderSize>>20))
		}
		return s.bytes(n)
	}
	metadata := map[string][]byte{}
	for count := s.long(); count != 0; count = s.long() {
		if count < 0 { // the entries' size follows
			count = -count
			s.long()
		}
		for ; count > 0 && s.err == nil; count-- {
			key := string(sized())
			metadata[key] = sized()
		}
	}
	return metadata
}
