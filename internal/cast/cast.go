// Package cast converts vectors from one type to another by SQL's rules.
package cast

import (
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Func casts a vector. It belongs to one goroutine, and its result is lent.
type Func func(src *vector.Vector) (*vector.Vector, error)

// Lookup returns the cast between two types.
func Lookup(from, to *types.Type) (Func, error) { return nil, fault.Unsupportedf("CAST") }

// Value casts one value.
func Value(v types.Value, from, to *types.Type) (types.Value, error) {
	return nil, fault.Unsupportedf("CAST")
}

// Common returns the type that values of both types are compared or mixed as.
func Common(a, b *types.Type) (*types.Type, bool) { return a, a.Equal(b) }
