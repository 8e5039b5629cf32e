package paimon

// Keep makes a snapshot, or none for nil, the hold's only lease. Unlike a lease that is
// taken on finding a snapshot, it does not stop an expiry that has begun.
func (h *Hold) Keep(t *Table, s *Snapshot) {
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	if h.leases = h.leases[:0]; s != nil {
		h.leases = append(h.leases, Lease{Table: t, Snapshot: s})
	}
}
