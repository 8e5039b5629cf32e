// Package datafile says what a reader of one data file offers, whatever its
// format. The formats are in the packages below it.
//
// Rows are named by their position in the file, from 0, so that masks, deletion
// vectors and row ids hold however much is skipped. Columns are named, and
// typed, as in the schema that the file was written with.
package datafile

import (
	"errors"
	"io"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Input is the bytes of a file.
type Input struct {
	io.ReaderAt
	Size  int64
	Cache *cache.Cache
	Path  string // names the file in the cache
	// Want is told of bytes that are about to be read. It is nil where reads are quick.
	Want func([]Span)
}

// Span is the bytes at offsets [From, To).
type Span struct{ From, To int64 }

// Expect says that some bytes are about to be read.
func (in Input) Expect(spans []Span) {
	if in.Want != nil {
		in.Want(spans)
	}
}

// Fill reads len(dst) bytes at an offset that the file itself gave.
func (in Input) Fill(dst []byte, offset int64) error {
	if offset < 0 || offset > in.Size-int64(len(dst)) {
		return fault.Corruptf("%d bytes at offset %d lie outside the file", len(dst), offset)
	}
	if n, err := in.ReadAt(dst, offset); n < len(dst) {
		return err
	}
	return nil
}

// Bytes is Fill into a new buffer.
func (in Input) Bytes(offset, length int64) ([]byte, error) {
	if length < 0 || length > in.Size {
		return nil, fault.Corruptf("a part of %d bytes cannot lie in a file of %d", length, in.Size)
	}
	data := make([]byte, length)
	return data, in.Fill(data, offset)
}

// Reader reads one file. It is safe for concurrent use and holds nothing that
// needs closing.
type Reader interface {
	// Rows is the number of rows in the file.
	Rows() int64
	// Select returns, for each row group in order, the rows that may match p.
	Select(p *predicate.Predicate) ([]Ranges, error)
	// Column starts to read a column, or fails with ErrNoColumn.
	Column(field types.Field) (Column, error)
}

// Locator is a Reader that knows beforehand where rows lie.
type Locator interface {
	Reader
	// Spans estimates which bytes reading some rows of a column will ask of the input.
	Spans(field types.Field, rows Ranges) []Span
}

// Searcher is a Reader whose format lets it read single rows in any order.
type Searcher interface {
	Reader
	// Search finds values, which are sorted and distinct, in a scalar column that
	// ascends within each stretch of rows, NULL first. It returns a range for each
	// value in each stretch that has it.
	Search(field types.Field, stretches []Range, values []types.Value) ([]Range, error)
}

// ArrowSchemaKey names the Arrow schema among the properties in a footer.
const ArrowSchemaKey = "ARROW:schema"

// ErrNoColumn says that a file does not hold a column.
var ErrNoColumn = errors.New("the file lacks the column")

// Column reads one column, forwards. It belongs to one goroutine.
type Column interface {
	// Read returns the n rows that start at position from or, unless picks is
	// nil, only those at the ascending offsets it lists. n is positive, from is
	// at or after the end of the last read, and the result is lent until the next.
	Read(from int64, n int, picks []int32) (*vector.Vector, error)
	// RowSize estimates the bytes that a row takes in memory.
	RowSize() int64
	// Close gives the buffers back.
	Close()
}

// KeepCodes lets a column that stores numbers as codes return them with their Dict, as it
// would strings. The Dict is lent as they are, and of package vector only Take accepts them.
func KeepCodes(c Column) {
	if coded, ok := c.(interface{ KeepCodes() }); ok {
		coded.KeepCodes()
	}
}
