package blob

// AppendPlaceholders adds n rows whose values are in an older file.
func (w *Writer) AppendPlaceholders(n int64) {
	for range n {
		w.index.add(Placeholder)
	}
	w.rows += n
}
