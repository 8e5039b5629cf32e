package paimon

import "slices"

// IsReadOption reports whether SET and hints may give an option at all.
func IsReadOption(key string) bool { return slices.Contains(statementOptions, key) }
