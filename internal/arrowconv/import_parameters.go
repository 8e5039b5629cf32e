package arrowconv

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// DurationsToIntervals changes the columns of b that Import made of durations. In a
// statement, a date plus their nanoseconds would add as many days.
func DurationsToIntervals(b *vector.Batch, fields []arrow.Field) {
	for i, f := range fields {
		if f.Type.ID() != arrow.DURATION {
			continue
		}
		intervals := vector.New(types.IntervalType)
		for row := range b.Len {
			var value types.Value
			if nanos, ok := b.Columns[i].Value(row).(int64); ok {
				micros := nanos / 1000
				// 64 bits of nanoseconds are always in range.
				value, _ = types.Span{Days: micros / types.MicrosPerDay, Micros: micros % types.MicrosPerDay}.Pack()
			}
			intervals.AppendValue(value)
		}
		b.Columns[i] = intervals
	}
}
