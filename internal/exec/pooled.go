package exec

import "sync"

// pooledMemory is an allowance that the parts of an operator draw on together.
type pooledMemory struct {
	mu sync.Mutex
	*allowance
	total int64
}

// resize records that the part which held *held bytes now holds size, and reports
// whether the allowance covers all parts.
func (m *pooledMemory) resize(held *int64, size int64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total, *held = m.total+size-*held, size
	m.shrink(m.total)
	return m.covers(m.total)
}

// require is resize for an operator that cannot spill: it fails instead.
func (m *pooledMemory) require(held *int64, size int64) error {
	if m.resize(held, size) {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.memory.Resize(m.total)
	if err == nil {
		m.reserved = m.total
	}
	return err
}
