package orc

import (
	"math"
	"time"

	"github.com/flightd/flightd/internal/datafile"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// nanoFactors restore the trailing zeros that the low 3 bits of stored nanoseconds count.
var nanoFactors = [8]int64{1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// timestamps reads seconds since the start of 2015, and nanoseconds. A TIMESTAMP
// is an instant too, whose value is what the writer's clock showed then.
type timestamps struct {
	node           *node
	seconds, nanos *intRuns
	epoch          int64 // where the seconds count from, in seconds since 1970
	clock          clock
}

// clockZone returns the zone whose clock shows a column's values. "" is UTC.
func (f *File) clockZone(s *stripe, n *node) string {
	if n.kind == kindTimestamp || f.options.LegacyInstants && f.isJava {
		return s.zone
	}
	return ""
}

func (t *timestamps) open(s *stripe, c *stripeColumn) {
	t.seconds.open(c, streamData)
	t.nanos.open(c, streamSecondary)
	session := t.seconds.in.session
	zone, err := loadZone(session.file.clockZone(s, t.node))
	if session.fail(err); err != nil {
		return
	}
	t.clock, t.epoch = clock{zone: zone, isJava: session.file.isJava}, epochIn(time.UTC)
	if t.node.kind == kindTimestamp {
		t.epoch = epochIn(zone)
	}
}

func (t *timestamps) seek(p *positions) {
	t.seconds.seek(p)
	t.nanos.seek(p)
}

func (t *timestamps) skip(count int) {
	t.seconds.skip(int64(count))
	t.nanos.skip(int64(count))
}

func (t *timestamps) read(dst *vector.Vector, s slots) {
	readFixed(dst, s, func(out []int64) {
		t.seconds.read(out)
		t.toTicks(out, t.nanos.next(len(out)), dst.Type)
	})
}

func (t *timestamps) toTicks(out, storedNanos []int64, to *types.Type) {
	perSecond := to.TicksPerSecond()
	safe := math.MaxInt64/perSecond - 1
	for i, stored := range storedNanos[:len(out)] {
		seconds, nanos := out[i]+t.epoch, stored>>3*nanoFactors[stored&7]
		// Before 1970 writers round the milliseconds towards zero, but not the fraction.
		if seconds < 0 && nanos >= 1e6 {
			seconds--
		}
		if seconds < t.clock.from || seconds >= t.clock.to {
			t.clock.set(seconds)
		}
		seconds += t.clock.offset
		switch {
		case uint64(nanos) >= 1e9 || seconds > safe || seconds < -safe:
			out[i] = t.unusualTicks(seconds, nanos, to)
		case perSecond == 1e3:
			out[i] = seconds*1e3 + nanos/1e6
		case perSecond == 1e6:
			out[i] = seconds*1e6 + nanos/1e3
		default:
			out[i] = seconds*1e9 + nanos
		}
	}
}

// unusualTicks takes the ends of the range, and Arrow's negative fractions before 1970.
func (t *timestamps) unusualTicks(seconds, nanos int64, to *types.Type) int64 {
	ticks, fits := to.Ticks(seconds, nanos)
	switch in := t.seconds.in; {
	case in.err != nil:
	case nanos <= -1e9 || nanos >= 1e9:
		in.fail(fault.Corruptf("a timestamp has %d nanoseconds", nanos))
	case !fits:
		in.fail(datafile.TimestampRange(to))
	}
	return ticks
}
