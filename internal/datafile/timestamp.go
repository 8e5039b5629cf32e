package datafile

import (
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// TimestampRange refuses a stored timestamp that t's ticks cannot count.
func TimestampRange(t *types.Type) error {
	return fault.Unsupportedf("a value of %s that does not fit in Arrow's 64 bits (years 1677 to 2262 for nanoseconds)", t.Name())
}
