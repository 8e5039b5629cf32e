package readahead

import (
	"cmp"
	"io"
	"slices"
	"sort"

	"github.com/flightd/flightd/internal/datafile"
)

const (
	// smallFile is the size up to which one request fetches a whole file.
	smallFile = 1 << 20
	// mostGap is how many unwanted bytes are fetched to spare a request.
	mostGap = 128 << 10
	// guessSize is fetched for a read that nobody announced. At a file's end it holds the
	// footer and the index of pages.
	guessSize = 128 << 10
	// companions is how many wanted spans are begun with one that a reader has caught up with.
	companions = 4
)

// File reads through a pool. It is safe for concurrent use.
type File struct {
	pool   *Pool
	source io.ReaderAt
	size   int64
	spans  []*span // ascending and disjoint; under the pool's lock
}

// Open returns a file of size bytes. It fetches nothing yet.
func (p *Pool) Open(source io.ReaderAt, size int64) *File {
	return &File{pool: p, source: source, size: size}
}

// Close gives back the file's memory. It does not wait for requests, which the caller cancels.
func (f *File) Close() {
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	for len(f.spans) > 0 {
		f.pool.drop(f.spans[len(f.spans)-1])
	}
	f.pool.advance()
}

func (f *File) isSmall() bool { return f.size <= min(smallFile, f.pool.spanSize) }

// Want says that some bytes are going to be read. They may be in any order, and outside the file.
func (f *File) Want(wanted []datafile.Span) {
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	for _, bytes := range f.join(wanted) {
		for at := bytes.From; at < bytes.To; {
			s, i := f.find(at)
			if s == nil {
				s = f.insert(i, at, min(bytes.To, at+f.pool.spanSize))
				f.pool.queue = append(f.pool.queue, s)
			} else if s.done != nil && s.isSpent() {
				f.pool.setServed(s, 1) // keeps it for another reading
			}
			at = s.to
		}
	}
	f.pool.advance()
}

func (f *File) join(wanted []datafile.Span) (joined []datafile.Span) {
	if f.isSmall() && len(wanted) > 0 {
		return []datafile.Span{{To: f.size}}
	}
	byStart := func(a, b datafile.Span) int { return cmp.Compare(a.From, b.From) }
	for _, s := range slices.SortedFunc(slices.Values(wanted), byStart) {
		s.From, s.To = max(s.From, 0), min(s.To, f.size)
		switch last := len(joined) - 1; {
		case s.From >= s.To:
		case last >= 0 && s.From-joined[last].To <= mostGap:
			joined[last].To = max(joined[last].To, s.To)
		default:
			joined = append(joined, s)
		}
	}
	return joined
}

// find returns the span that holds a byte, or nil, and the position that it has or would have.
func (f *File) find(offset int64) (*span, int) {
	i := sort.Search(len(f.spans), func(i int) bool { return f.spans[i].to > offset })
	if i < len(f.spans) && f.spans[i].from <= offset {
		return f.spans[i], i
	}
	return nil, i
}

// insert adds a span at a position, as far as its neighbours leave room.
func (f *File) insert(i int, from, to int64) *span {
	if i > 0 {
		from = max(from, f.spans[i-1].to)
	}
	if i < len(f.spans) {
		to = min(to, f.spans[i].from)
	}
	s := &span{file: f, from: from, to: to}
	f.spans = slices.Insert(f.spans, i, s)
	return s
}

// guess adds a span for a read that nobody announced. Reads that follow each other get longer spans.
func (f *File) guess(i int, offset, length int64) *span {
	length = max(length, guessSize)
	switch {
	case f.isSmall():
		return f.insert(i, 0, f.size)
	case f.size-offset <= guessSize:
		return f.insert(i, max(f.size-guessSize, 0), f.size)
	case i > 0 && offset-f.spans[i-1].to <= mostGap:
		length = max(length, min(2*(f.spans[i-1].to-f.spans[i-1].from), f.pool.spanSize))
	}
	return f.insert(i, offset, min(offset+length, f.size))
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(dst []byte, offset int64) (n int, err error) {
	if offset < 0 || offset > f.size-int64(len(dst)) {
		return f.source.ReadAt(dst, offset)
	}
	for n < len(dst) && err == nil {
		at := offset + int64(n)
		s := f.enter(at, int64(len(dst)-n))
		if s == nil {
			more, err := f.source.ReadAt(dst[n:], at)
			return n + more, err
		}
		<-s.done
		if err = s.err; err == nil {
			n += copy(dst[n:], s.data[at-s.from:])
		}
		f.pool.mu.Lock()
		f.pool.leave(s)
		f.pool.mu.Unlock()
	}
	return n, err
}

// enter begins a use of the span that holds a byte. It returns nil if there is no room for one.
func (f *File) enter(offset, length int64) *span {
	p := f.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	s, i := f.find(offset)
	if s == nil {
		s = f.guess(i, offset, length)
	}
	var behind []*span
	if s.done == nil {
		behind = slices.Clone(f.spans[i+1 : min(i+1+companions, len(f.spans))])
		if s.size() > p.limit || !p.begin(s, anySpan) {
			p.drop(s)
			return nil
		}
	}
	p.clock++
	s.users, s.usedAt = s.users+1, p.clock
	p.setServed(s, s.served+min(length, s.to-offset))
	for _, next := range behind {
		if next.done == nil && !next.isDropped {
			p.begin(next, (*span).isSpent)
		}
	}
	return s
}
