package spill

import "github.com/flightd/flightd/internal/vector"

const (
	fanoutBits = 5
	// Fanout is the number of partitions.
	Fanout = 1 << fanoutBits
	// Levels is how often rows can be partitioned anew.
	Levels = 64 / fanoutBits

	bufferBytes = 64 << 10 // per partition and worker
)

// Partitions are runs that divide rows by the hash of their keys. Equal keys have
// the same partition in all Partitions of one level.
type Partitions struct {
	Runs  [Fanout]*Run
	level int
}

// NewPartitions returns empty partitions. To divide one of them further, use the
// next level; the first is 0, and all are below Levels.
func (f *File) NewPartitions(level int) *Partitions {
	p := &Partitions{level: level}
	for i := range p.Runs {
		p.Runs[i] = f.NewRun()
	}
	return p
}

// Divider finds the partitions of rows, for one worker. The zero value is ready.
type Divider struct {
	hasher vector.Hasher
	rows   [Fanout][]int32
}

// Divide lends the rows of keys that fall in each partition of a level.
func (d *Divider) Divide(keys []*vector.Vector, level int) [][]int32 {
	for i := range d.rows {
		d.rows[i] = d.rows[i][:0]
	}
	for row, hash := range d.hasher.Hash(keys) {
		// Mixed again, or a partition's keys would crowd one part of a hash table.
		i := vector.HashInt(hash) << (level * fanoutBits) >> (64 - fanoutBits)
		d.rows[i] = append(d.rows[i], int32(row))
	}
	return d.rows[:]
}

// Partitioner writes one worker's rows to partitions.
type Partitioner struct {
	to      *Partitions
	divider Divider
	buffers [Fanout]*vector.Batch
}

// NewPartitioner returns a partitioner, which holds up to about 2 MiB of rows.
func (p *Partitions) NewPartitioner() *Partitioner { return &Partitioner{to: p} }

// Write adds the rows of b. There is at least one key, with a value for each row;
// keys need not be columns of b.
func (w *Partitioner) Write(b *vector.Batch, keys []*vector.Vector) error {
	for i, rows := range w.divider.Divide(keys, w.to.level) {
		if err := w.add(i, b, rows); err != nil {
			return err
		}
	}
	return nil
}

func (w *Partitioner) add(i int, b *vector.Batch, rows []int32) error {
	if len(rows) == 0 {
		return nil
	}
	if w.buffers[i] == nil {
		w.buffers[i] = vector.NewBatch(w.to.Runs[i].file.fields)
	}
	if w.buffers[i].Len+len(rows) > vector.BatchRows {
		if err := w.flush(i); err != nil {
			return err
		}
	}
	buffer := w.buffers[i]
	buffer.AppendRows(b, rows)
	size := buffer.Size(0, buffer.Len)
	if size < bufferBytes {
		return nil
	}
	err := w.flush(i)
	if size > 2*bufferBytes {
		w.buffers[i] = nil // or every buffer grows to the widest batch
	}
	return err
}

// Flush writes the rows that are held. Call it before the partitions are read.
func (w *Partitioner) Flush() error {
	for i := range w.buffers {
		if err := w.flush(i); err != nil {
			return err
		}
	}
	return nil
}

func (w *Partitioner) flush(i int) error {
	if w.buffers[i] == nil {
		return nil
	}
	defer w.buffers[i].Reset()
	return w.to.Runs[i].Write(w.buffers[i])
}
