package types

// FieldsOf returns a field of one type for each name.
func FieldsOf(t *Type, names ...string) []Field {
	fields := make([]Field, len(names))
	for i, name := range names {
		fields[i] = Field{Name: name, Type: t}
	}
	return fields
}

// TextOrNull returns s, or NULL if it is empty.
func TextOrNull(s string) Value {
	if s == "" {
		return nil
	}
	return s
}
