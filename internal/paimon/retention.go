package paimon

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
)

// Retention says which snapshots stay.
type Retention struct {
	Min, Max int64         // of the newest snapshots
	Time     time.Duration // after a snapshot has ceased to be the newest
	Limit    int64         // on the snapshots that one expiry deletes
}

// Retention returns the table's own, for its snapshots.
func (t *Table) Retention() (r Retention, err error) {
	o := t.Options
	for _, key := range o.keys() {
		if strings.HasPrefix(key, "snapshot.") || strings.HasPrefix(key, "changelog.") {
			if err := javaOptions()[key].check(key, o[key]); err != nil {
				return r, t.wrap(err)
			}
		}
	}
	r = Retention{Min: optionNumber(o.value("snapshot.num-retained.min")), Max: optionNumber(o.value("snapshot.num-retained.max")), Limit: 50}
	r.Time, _ = ParseDuration(o.value("snapshot.time-retained"))
	if limit, ok := o["snapshot.expire.limit"]; ok {
		r.Limit = optionNumber(limit)
	}
	return r, nil
}

// ChangelogRetention returns the table's own for its changelogs, and whether it lets them
// outlive their snapshots. What the 'changelog.*' options leave out is as for snapshots.
func (t *Table) ChangelogRetention() (r Retention, outlives bool, err error) {
	snapshots, err := t.Retention()
	o, r := t.Options, snapshots
	r.Min, r.Max = cmp.Or(optionNumber(o.value("changelog.num-retained.min")), r.Min), cmp.Or(optionNumber(o.value("changelog.num-retained.max")), r.Max)
	if retained, ok := ParseDuration(o.value("changelog.time-retained")); ok {
		r.Time = retained
	}
	return r, r.Min > snapshots.Min || r.Max > snapshots.Max || r.Time > snapshots.Time, err
}

// ConsumersHoldSnapshots reports whether consumers keep snapshots from expiring, or only changelogs.
func (o Options) ConsumersHoldSnapshots() bool { return !o.isOn("consumer.changelog-only", false) }

func optionNumber(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}

// durationUnits go by how their names start, the longer starts first.
var durationUnits = []struct {
	start string
	unit  time.Duration
}{
	{"ms", time.Millisecond}, {"mil", time.Millisecond}, {"mic", time.Microsecond}, {"µ", time.Microsecond},
	{"n", time.Nanosecond}, {"s", time.Second}, {"m", time.Minute}, {"h", time.Hour}, {"d", 24 * time.Hour},
	{"", time.Millisecond},
}

// ParseDuration reads a duration as options spell it. One of over 292 years is cut to that.
func ParseDuration(text string) (time.Duration, bool) {
	if text = duration.normalize(text); duration.matches(text) {
		name := strings.TrimLeft(text, "0123456789")
		n, _ := strconv.ParseInt(text[:len(text)-len(name)], 10, 64)
		for _, u := range durationUnits {
			if strings.HasPrefix(strings.TrimSpace(name), u.start) {
				return min(time.Duration(n), math.MaxInt64/u.unit) * u.unit, true
			}
		}
	}
	return 0, false
}

// ParseInstant reads milliseconds since 1970, or a time, which without a zone is in UTC.
func ParseInstant(text string) (time.Time, bool) {
	millis, err := strconv.ParseInt(text, 10, 64)
	ok := err == nil
	if !ok {
		millis, ok = parseInstant(text)
	}
	return time.UnixMilli(millis), ok
}
