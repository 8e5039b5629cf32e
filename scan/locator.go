package scan

import (
	"context"
	"math"
	"slices"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
	"github.com/flightd/flightd/mergeread"
)

// LocatorField is a hidden column of a source from OpenToEdit. Its value, which is not
// negative, names a file and a position there. A row that is folded from several
// versions has some file of its section, and a position that no other row has in that read.
var LocatorField = types.Field{ID: math.MaxInt32 - 100, Name: "locator", Type: types.BigIntType}

// positionBits leaves room for a file of 2^36 rows, and 2^27 files.
const positionBits = 36

// Locate takes a locator apart.
func Locate(locator int64) (file int, position int64) {
	return int(locator >> positionBits), locator & (1<<positionBits - 1)
}

// number returns what locators call the segment. The caller holds the lock.
func (e *editing) number(s *segment) int {
	id := s.files[0].FileID()
	if _, ok := e.numbers[id]; !ok {
		e.numbers[id] = len(e.numbers)
	}
	return e.numbers[id]
}

type locatorColumn struct {
	first int64
	out   *vector.Vector
}

func (s *segment) locatorColumn() *locatorColumn {
	e := s.source.editing
	e.mu.Lock()
	defer e.mu.Unlock()
	return &locatorColumn{first: int64(e.number(s)) << positionBits, out: vector.New(LocatorField.Type)}
}

func (c *locatorColumn) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	if picks != nil {
		n = len(picks)
	}
	c.out.Reset()
	values := vector.Extend[int64](c.out, n)
	for i := range values {
		values[i] = c.first + from + int64(i)
	}
	for i, pick := range picks {
		values[i] = c.first + from + int64(pick)
	}
	return c.out, nil
}

func (*locatorColumn) RowSize() int64 { return 8 }
func (*locatorColumn) Close()         {}

// fold sends on the folded rows of a section. A locator is no column to be folded, so
// it is added afterwards.
func (r *reading) fold(ctx context.Context, job mergeread.Job, lead *segment, sink vector.Sink) error {
	if r.source.makesRecords() {
		return r.records(ctx, job, sink)
	}
	fields := r.request.Columns
	at := indexOfID(fields, LocatorField.ID)
	if at < 0 {
		return mergeread.Fold(ctx, job, fields, sink)
	}
	locators, e := lead.locatorColumn(), r.source.editing
	file, _ := Locate(locators.first)
	return mergeread.Fold(ctx, job, slices.Concat(fields[:at], fields[at+1:]), func(b *vector.Batch) error {
		e.mu.Lock()
		from := e.folded[file]
		e.folded[file] += int64(b.Len)
		e.mu.Unlock()
		column, _ := locators.Read(from, b.Len, nil)
		return sink(&vector.Batch{Len: b.Len, Columns: slices.Insert(slices.Clone(b.Columns), at, column)})
	})
}
