package orc

import (
	"math"
	"path"
	"sync"
	"time"
	_ "time/tzdata" // the machine need not know the writer's zone

	"github.com/flightd/flightd/internal/fault"
)

var zones sync.Map // of *time.Location, by name

// loadZone finds a zone by its name in the tz database, or by Java's GMT+hh:mm.
func loadZone(name string) (*time.Location, error) {
	switch name {
	case "", "UTC", "GMT", "Etc/UTC":
		return time.UTC, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	if t, err := time.Parse("GMT-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local || path.Clean(name) != name {
		return nil, fault.Unsupportedf("the writer's time zone %q", name)
	}
	zones.Store(name, zone)
	return zone, nil
}

func epochIn(zone *time.Location) int64 { return time.Date(2015, 1, 1, 0, 0, 0, 0, zone).Unix() }

// clock holds a zone's offset from UTC for the seconds [from, to).
type clock struct {
	zone             *time.Location
	isJava           bool
	from, to, offset int64
}

// set makes c hold for a second.
func (c *clock) set(second int64) {
	// java.util.TimeZone knows no history before 1900, and uses today's standard time there.
	const year1900 = -2208988800
	c.from, c.to = math.MinInt64, math.MaxInt64
	if c.isJava && c.zone != time.UTC {
		if second < year1900 {
			c.to, c.offset = year1900, min(c.offsetIn(time.January), c.offsetIn(time.July))
			return
		}
		c.from = year1900
	}
	t := time.Unix(second, 0).In(c.zone)
	_, offset := t.Zone()
	c.offset = int64(offset)
	start, end := t.ZoneBounds()
	if !start.IsZero() {
		c.from = max(c.from, start.Unix())
	}
	if !end.IsZero() {
		c.to = end.Unix()
	}
}

// offsetIn returns the offset in a month of a year that follows the zone's latest rules.
func (c *clock) offsetIn(month time.Month) int64 {
	_, offset := time.Date(2100, month, 1, 0, 0, 0, 0, c.zone).Zone()
	return int64(offset)
}
