package write

import "github.com/flightd/flightd/internal/paimon"

// Observe has observer told of each snapshot that the writer publishes, and with nil of any
// other change to a table. It must not block. Call Observe before the first write.
func (w *Writer) Observe(observer func(*paimon.Table, *paimon.Snapshot)) { w.observer = observer }
