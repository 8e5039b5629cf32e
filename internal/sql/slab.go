package sql

// slab hands out values from blocks that double in size, so that a long list costs few allocations
// and a short statement little memory.
type slab[T any] struct {
	free      []T
	blockSize int
}

// take returns n zero values. Appending to them cannot touch a neighbour.
func (s *slab[T]) take(n int) []T {
	const smallestBlock, largestBlock = 4, 4096
	if n > len(s.free) {
		s.blockSize = min(max(2*s.blockSize, smallestBlock), largestBlock)
		s.free = make([]T, max(n, s.blockSize))
	}
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

func (s *slab[T]) add(value T) *T {
	added := &s.take(1)[0]
	*added = value
	return added
}
