package avro

import (
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/flightd/flightd/internal/cache"
	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// groupRows bounds the blocks that count as a row group, so that workers
	// divide a file between blocks.
	groupRows = 1 << 16
	// maxKeptBytes bounds the blocks that a column keeps for the others, who
	// must inflate the rest of so large a read again.
	maxKeptBytes = 64 << 20
)

// File reads one Avro data file.
type File struct {
	*contents
	in datafile.Input

	mu    sync.Mutex
	inUse map[int]*sharedBlock
}

// contents is what is known of a file beforehand. It is shared through the cache.
type contents struct {
	*Container
	root     *node
	firsts   []int64 // the first row of each block, then the number of rows
	rowSizes []int64 // of each field, going by the first block
}

type sharedBlock struct {
	*records
	number, users int
	once          sync.Once
	err           error
}

// Open finds a file's blocks.
func Open(in datafile.Input) (*File, error) {
	c, err := cache.Load(in.Cache, cache.Key{Kind: "avro contents", File: in.Path}, func() (*contents, int64, error) {
		c, err := readContents(in)
		if err != nil {
			return nil, 0, err
		}
		return c, int64(8*len(c.Schema) + 64*len(c.Blocks)), nil
	})
	return &File{contents: c, in: in, inUse: map[int]*sharedBlock{}}, err
}

func readContents(in datafile.Input) (c *contents, err error) {
	c = &contents{firsts: []int64{0}}
	in.Expect([]datafile.Span{{To: in.Size}})
	if c.Container, err = OpenContainer(in); err != nil {
		return nil, err
	}
	if c.root, err = parseSchema(c.Schema); err != nil {
		return nil, err
	}
	for i, b := range c.Blocks {
		c.firsts = append(c.firsts, c.firsts[i]+b.Records)
	}
	c.rowSizes = make([]int64, len(c.root.children))
	if len(c.Blocks) == 0 {
		return c, nil
	}
	first := spareRecords.Get().(*records)
	defer spareRecords.Put(first)
	if err := first.load(in, c, c.Blocks[0]); err != nil {
		return nil, err
	}
	for i, field := range c.root.children {
		sample := first.startsOf(i)[:min(first.rows, 32)]
		for _, start := range sample {
			c.rowSizes[i] += int64((field.skip(first.data, int(start)) - int(start)) / len(sample))
		}
	}
	return c, nil
}

// Rows is the number of rows in the file.
func (f *File) Rows() int64 { return f.firsts[len(f.Blocks)] }

// Select returns all rows, since the file has no statistics.
func (f *File) Select(*predicate.Predicate) (groups []datafile.Ranges, _ error) {
	for i := range f.Blocks {
		rows := datafile.Range{From: f.firsts[i], To: f.firsts[i+1]}
		if len(groups) == 0 || groups[len(groups)-1].Rows()+rows.To-rows.From > groupRows {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = groups[len(groups)-1].Add(rows)
	}
	return groups, nil
}

// Spans returns the blocks that hold the rows, which all columns share.
func (f *File) Spans(_ types.Field, rows datafile.Ranges) (spans []datafile.Span) {
	blockOf := func(row int64) Block {
		return f.Blocks[sort.Search(len(f.Blocks)-1, func(b int) bool { return f.firsts[b+1] > row })]
	}
	for _, r := range rows {
		last := blockOf(r.To - 1)
		spans = append(spans, datafile.Span{From: blockOf(r.From).Offset, To: last.Offset + last.Size})
	}
	return spans
}

func (f *File) acquire(number int) (*sharedBlock, error) {
	f.mu.Lock()
	b := f.inUse[number]
	if b == nil {
		b = &sharedBlock{records: spareRecords.Get().(*records), number: number}
		f.inUse[number] = b
	}
	b.users++
	f.mu.Unlock()
	b.once.Do(func() { b.err = b.load(f.in, f.contents, f.Blocks[number]) })
	return b, b.err
}

func (f *File) release(blocks ...*sharedBlock) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, b := range blocks {
		if b.users--; b.users == 0 {
			delete(f.inUse, b.number)
			spareRecords.Put(b.records)
		}
	}
}

// Column starts to read a column.
func (f *File) Column(field types.Field) (datafile.Column, error) {
	c := &column{file: f, field: f.root.field(field.Name)}
	if c.field < 0 {
		return nil, datafile.ErrNoColumn
	}
	var err error
	if c.decoder, err = newDecoder(f.root.children[c.field], vector.New(field.Type)); err != nil {
		return nil, c.explain(err)
	}
	return c, nil
}

type column struct {
	file           *File
	field          int
	decoder        *decoder
	kept, previous []*sharedBlock // of the last read, and of the one before
	picked         []int32
}

func (c *column) Read(from int64, n int, picks []int32) (*vector.Vector, error) {
	f := c.file
	if from+int64(n) > f.Rows() {
		return nil, fault.Corruptf("it has no row %d", f.Rows())
	}
	c.kept, c.previous = c.previous[:0], c.kept
	defer f.release(c.previous...) // late, since two reads can meet in a block
	c.decoder.out.Reset()
	keptBytes := 0
	for row, end := from, from+int64(n); row < end && (picks == nil || len(picks) > 0); {
		if picks != nil {
			row = from + int64(picks[0])
		}
		if last := len(c.kept) - 1; keptBytes > maxKeptBytes {
			f.release(c.kept[last])
			c.kept = c.kept[:last]
		}
		b, err := f.acquire(sort.Search(len(f.Blocks), func(i int) bool { return f.firsts[i+1] > row }))
		if c.kept = append(c.kept, b); err != nil {
			return nil, err
		}
		keptBytes += b.size()
		first, stop := f.firsts[b.number], min(end, f.firsts[b.number+1])
		starts := b.startsOf(c.field)[row-first : stop-first]
		if picks != nil {
			count, _ := slices.BinarySearch(picks, int32(stop-from))
			for i, pick := range picks[:len(vector.Resize(&c.picked, count))] {
				c.picked[i] = starts[pick-picks[0]]
			}
			starts, picks = c.picked, picks[count:]
		}
		if err := c.decoder.decode(b.data, starts); err != nil {
			return nil, c.explain(err)
		}
		row = stop
	}
	return c.decoder.out, nil
}

func (c *column) explain(err error) error {
	return fmt.Errorf("column %q: %w", c.file.root.names[c.field], err)
}

func (c *column) RowSize() int64 { return 8 + c.file.rowSizes[c.field] }

func (c *column) Close() {
	c.file.release(c.kept...)
	c.kept = nil
}
