package paimon

import (
	"context"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/fault"
)

// autoTagLayout is how the tags that Flink and Spark create for each period spell their time.
func (o Options) autoTagLayout() (layout string, isDaily bool) {
	period, formatter := strings.ToLower(o["tag.creation-period"]), strings.ToLower(o["tag.period-formatter"])
	hasDashes := formatter == "" || formatter == "with_dashes"
	switch {
	case o["tag.creation-period-duration"] != "":
		return "200601021504", false
	case period == "two-hours", period == "hourly" && hasDashes:
		return "2006-01-02 15", false
	case period == "hourly" && formatter == "without_dashes":
		return "20060102 15", false
	case period == "hourly":
		return "2006010215", false
	case hasDashes:
		return time.DateOnly, true
	}
	return "20060102", true
}

// autoTagTime returns the time that a tag's name spells, if it is one of a period.
func (o Options) autoTagTime(name string) (time.Time, bool) {
	layout, isDaily := o.autoTagLayout()
	if isDaily {
		name, _, _ = strings.Cut(name, " ")
	}
	at, err := time.Parse(layout, name)
	return at, err == nil && len(name) == len(layout)
}

// rangeToAutoTag compares a period's tag with the one before it. Without both, it is empty.
func (t *Table) rangeToAutoTag(ctx context.Context, name string) (r Range, err error) {
	end, ok := t.Options.autoTagTime(name)
	if !ok {
		layout, _ := t.Options.autoTagLayout()
		return r, t.wrap(fault.Invalidf("%q is not the name of an automatic tag, which is a time such as %q", name, layout))
	}
	names, err := t.listNamed(ctx, t.branchDir(), "tag")
	if err != nil {
		return r, t.wrap(err)
	}
	var previous string
	var start time.Time
	for _, other := range names {
		if at, ok := t.Options.autoTagTime(other); ok && at.Before(end) && (previous == "" || at.After(start)) {
			previous, start = other, at
		}
	}
	if previous == "" {
		return r, nil
	}
	if r.Before, err = t.leasedTag(ctx, previous); err == nil {
		r.After, err = t.leasedTag(ctx, name)
	}
	if r.Before == nil || r.After == nil {
		return Range{}, err
	}
	r.Mode = RangeDiff
	return r, err
}
