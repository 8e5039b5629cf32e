package blob

// AppendUnchanged adds a row that keeps its value: a placeholder for that of an older file, or
// NULL if it is NULL, as there may be no such file and pypaimon then fails.
func (w *Writer) AppendUnchanged(isNull bool) {
	w.rows++
	if isNull {
		w.index.add(Null)
	} else {
		w.index.add(Placeholder)
	}
}
