package types

// IsBlobCollection reports whether t is ARRAY<BLOB>, or MAP<K, BLOB> with a key
// of a type that a .blob file can hold.
func (t *Type) IsBlobCollection() bool {
	switch t.Kind {
	case Array:
		return t.Fields[0].Type.Kind == Blob
	case Map:
		key := t.Fields[0].Type
		return t.Fields[1].Type.Kind == Blob && key.Kind >= Boolean && key.Kind <= Time && !key.IsFloating()
	}
	return false
}

// HasBlob reports whether t is BLOB or has one inside.
func (t *Type) HasBlob() bool { return t.Find(Blob) != nil }
