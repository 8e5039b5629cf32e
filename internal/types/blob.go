package types

import "slices"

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

// WithBlobs returns t with BLOB for the bytes that it is, or has as an ARRAY's elements or
// a MAP's values. It returns nil if it has neither bytes nor BLOBs there.
func (t *Type) WithBlobs() *Type {
	if t.IsBinary() || t.Kind == Blob {
		return BlobType.WithNotNull(t.NotNull)
	}
	if t.Kind != Array && t.Kind != Map {
		return nil
	}
	changed := *t
	changed.Fields = slices.Clone(t.Fields)
	last := &changed.Fields[len(t.Fields)-1]
	if last.Type = last.Type.WithBlobs(); last.Type == nil || last.Type.IsNested() {
		return nil
	}
	return &changed
}
