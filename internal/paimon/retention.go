package paimon

import (
	"context"
	"math"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

// Retention says which snapshots stay.
type Retention struct {
	Min, Max int64         // of the newest snapshots
	Time     time.Duration // after a snapshot has ceased to be the newest
	Limit    int64         // on the snapshots that one expiry deletes
}

// Retention returns the table's own, unless its changelogs are to outlive its snapshots.
func (t *Table) Retention() (r Retention, err error) {
	o := t.Options
	for _, key := range o.keys() {
		if strings.HasPrefix(key, "snapshot.") || strings.HasPrefix(key, "changelog.") {
			if err := javaOptions()[key].check(key, o[key]); err != nil {
				return r, t.wrap(err)
			}
		}
	}
	number := func(text string) int64 {
		n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		return n
	}
	r = Retention{Min: number(o.value("snapshot.num-retained.min")), Max: number(o.value("snapshot.num-retained.max")), Limit: 50}
	r.Time, _ = ParseDuration(o.value("snapshot.time-retained"))
	if limit, ok := o["snapshot.expire.limit"]; ok {
		r.Limit = number(limit)
	}
	changelogTime, _ := ParseDuration(o.value("changelog.time-retained"))
	if changelogTime > r.Time || number(o.value("changelog.num-retained.min")) > r.Min ||
		number(o.value("changelog.num-retained.max")) > r.Max {
		return r, t.wrap(fault.Unsupportedf("expiring a table whose 'changelog.*' options outlast its 'snapshot.*' options"))
	}
	return r, nil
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

// FirstUnconsumed returns the oldest snapshot that a consumer has yet to read, or the
// greatest id. A consumer that has rested for 'consumer.expiration-time' does not count.
func (t *Table) FirstUnconsumed(ctx context.Context) (int64, error) {
	consumers, err := t.Consumers(ctx)
	patience, lapses := ParseDuration(t.Options.value("consumer.expiration-time"))
	first := int64(math.MaxInt64)
	for _, c := range consumers {
		if lapses {
			modified, err := t.FS.Modified(ctx, path.Join(t.branchDir(), "consumer", "consumer-"+c.Name))
			if err == nil && time.Since(modified) > patience {
				continue
			}
		}
		first = min(first, c.NextSnapshot)
	}
	return first, err
}
