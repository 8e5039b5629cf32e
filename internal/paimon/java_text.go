package paimon

import (
	"strings"

	"github.com/flightd/flightd/internal/types"
)

// JavaText spells a non-null scalar as Java Paimon's cast to a string does, in UTC.
func JavaText(t *types.Type, v types.Value) string { return javaText(t, v) }

// JavaObjectText spells a non-null scalar as the object that holds it in Java does.
func JavaObjectText(t *types.Type, v types.Value) string { return javaLegacyText(t, v) }

// IsBlank reports whether text holds nothing but what Java takes for white space.
func IsBlank(text string) bool { return strings.TrimLeftFunc(text, isJavaSpace) == "" }
