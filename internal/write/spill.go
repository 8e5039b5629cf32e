package write

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/vector"
)

// maxReused is how many buffers of one flush may be filled again.
const maxReused = 64

// flushing is buffers that are becoming files while more rows arrive.
type flushing struct {
	parts     []*bucket       // copies of the insert's buckets, which have taken their rows along
	emptied   []*vector.Batch // the buffers of those rows, which are free after settle
	refilling []*bucket       // those that the rows had come to, largest first
	size      int64
	cancel    context.CancelFunc
	done      chan error
}

// account brings the sums up to date with one bucket.
func (i *Insert) account(b *bucket) {
	now := b.usage()
	i.buffered += now.buffered - b.counted.buffered
	i.described += now.described - b.counted.described
	b.counted = now
}

// held is all the memory that the insert needs.
func (i *Insert) held() int64 {
	held := i.buffered + i.flushing.size + i.described + packMemory*i.openPacks.Load()
	if i.locations != nil {
		held += i.locations.size
	}
	return held
}

// isCrowded holds a little before the limit, so that rows can arrive during a flush.
func (i *Insert) isCrowded() bool { return i.buffered > i.writer.bufferLimit/4*3 }

// fits takes from the budget what the insert holds, unless that is too much.
func (i *Insert) fits() bool {
	return i.buffered+i.flushing.size <= i.writer.bufferLimit && i.memory.Resize(i.held()) == nil
}

// makeRoom writes out the largest buckets, and all of them before it gives up.
func (i *Insert) makeRoom(ctx context.Context) error {
	if i.isCrowded() {
		last := i.flushing
		if err := i.spill(ctx, i.buffered/2); err != nil {
			return err
		}
		i.reuse(last.emptied)
	}
	for _, share := range []int64{1, 0} {
		if i.fits() {
			return nil
		}
		if err := i.settle(ctx); err != nil || i.fits() {
			return err
		}
		if err := i.spill(ctx, i.buffered/2*share); err != nil {
			return err
		}
	}
	if err := i.settle(ctx); err != nil {
		return err
	}
	return i.memory.Resize(i.held())
}

// spill flushes the largest buckets until at most keep bytes are buffered. For a
// key table it only starts to; see settle.
func (i *Insert) spill(ctx context.Context, keep int64) error {
	if err := i.settle(ctx); err != nil {
		return err
	}
	largest := slices.SortedFunc(slices.Values(i.buckets), func(a, b *bucket) int {
		return cmp.Compare(b.counted.buffered, a.counted.buffered)
	})
	n := 0
	for left := i.buffered; left > keep; n++ {
		left -= largest[n].counted.buffered
	}
	if largest = largest[:n]; !i.keyed() {
		return i.inParallel(ctx, largest, (*bucket).flush)
	}
	if err := i.awaitPreceding(ctx); err != nil {
		return err
	}
	var full []*bucket
	err := i.writer.inspect(ctx, i.table, func(head *state) (err error) {
		if full, err = i.place(ctx, head, largest); err == nil {
			i.numberAhead(head, full)
		}
		return err
	})
	if err == nil {
		i.startFlush(ctx, full, largest)
	}
	return err
}

// startFlush takes the rows out of full, which the others given have handed theirs to.
func (i *Insert) startFlush(ctx context.Context, full, others []*bucket) {
	f := flushing{refilling: others, size: i.buffered, done: make(chan error, 1)}
	for _, b := range full {
		f.parts = append(f.parts, &bucket{
			target: b.target, id: b.id, dir: b.dir, buffer: b.buffer, chosen: b.chosen, sequence: b.sequence,
		})
		if b.buffer != nil && !slices.Contains(f.emptied, b.buffer) && len(f.emptied) < maxReused {
			f.emptied = append(f.emptied, b.buffer)
		}
		b.abandon()
	}
	for _, b := range slices.Concat(full, others) {
		i.account(b)
	}
	f.size -= i.buffered
	ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx)) // ctx may end with the call that brought the last rows
	go func() { f.done <- eachBucket(ctx, f.parts, (*bucket).flush) }()
	i.flushing = f
}

// reuse hands buffers to the buckets that have just given up theirs, as growing a
// new one costs more than filling it.
func (i *Insert) reuse(buffers []*vector.Batch) {
	for n, b := range i.flushing.refilling[:min(len(buffers), len(i.flushing.refilling))] {
		if b.buffer == nil {
			b.buffer, b.reused = buffers[n], 2*buffers[n].Size(0, buffers[n].Len)
			b.buffer.Reset()
			i.account(b)
		}
	}
}

// settle waits for the flush that is under way, if there is one.
func (i *Insert) settle(ctx context.Context) error {
	f := i.flushing
	if f.done == nil {
		return nil
	}
	defer f.cancel()
	defer context.AfterFunc(ctx, f.cancel)()
	i.flushing = flushing{}
	if err := <-f.done; err != nil {
		return cmp.Or(ctx.Err(), i.wrap(err))
	}
	for _, part := range f.parts {
		b := i.known[part.id]
		b.written, b.sequence = append(b.written, part.written...), part.sequence
		b.logged = append(b.logged, part.logged...)
		i.account(b)
	}
	return nil
}

func (i *Insert) inParallel(ctx context.Context, buckets []*bucket, work func(*bucket, context.Context) error) error {
	if err := eachBucket(ctx, buckets, work); err != nil {
		return i.wrap(err)
	}
	for _, b := range buckets {
		i.account(b)
	}
	return nil
}

func eachBucket(ctx context.Context, buckets []*bucket, work func(*bucket, context.Context) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for _, b := range buckets {
		workers.Go(func() (err error) {
			defer fault.Recover(&err)
			return work(b, ctx)
		})
	}
	return workers.Wait()
}
