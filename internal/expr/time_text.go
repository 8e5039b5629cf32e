package expr

import (
	"strings"
	"time"
	_ "time/tzdata" // so that zones work on a machine that has none

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

var timeTextFunctions = []function{
	{
		name: "strftime", total: true, bind: taking(2, 2, bindStrftime),
		doc: "strftime(date or timestamp, format): as text, by %Y %y %G %m %b %B %d %j %a %A %w %u %U %W %V " +
			"%H %I %p %M %S %g %f %n %z %Z %c %x %X %T and %%; %-d and the like are not padded",
	},
	{
		name: "strptime", bind: readingTime(false),
		doc: "strptime(text, format): the inverse of strftime, but for weeks and %Z; an instant if the format has %z",
	},
	{
		name: "try_strptime", doc: "try_strptime(text, format): NULL where strptime fails",
		bind: readingTime(true), total: true,
	},
	{name: "dayname", doc: "dayname(date or timestamp): in English", total: true, bind: naming('A', moment.weekday)},
	{name: "monthname", doc: "monthname(date or timestamp): in English", total: true, bind: naming('B', func(m moment) int64 { return m.month() - 1 })},
	{
		name: "to_date", aliases: []string{"date"}, doc: "to_date(text or timestamp): a cast to DATE",
		bind: taking(1, 1, func(c *Call) (Expr, error) { return Cast(c.Args[0], types.DateType, false) }),
	},
	{
		name: "timezone", bind: taking(2, 2, bindTimeZone),
		doc: "timezone(zone, value) or value AT TIME ZONE zone: an instant as that zone's timestamp, or the inverse",
	},
}

// naming binds the word that a directive of strftime stands for, as a dictionary of them all.
func naming(directive byte, number func(moment) int64) binder {
	words := vector.New(types.StringType)
	for n := int64(0); timeWord(directive, n) != ""; n++ {
		putText(words, timeWord(directive, n))
	}
	return ofMomentThrough(types.StringType, func(m moment) int32 { return int32(number(m)) }, func(codes kernelMaker) kernelMaker {
		return decodingWith(words, codes)
	})
}

// decodingWith makes kernels of text whose codes in a dictionary other kernels give.
func decodingWith(dictionary *vector.Vector, newCodes kernelMaker) kernelMaker {
	return func(result *types.Type) kernel {
		codes := newCodes(types.IntType)
		var view vector.Vector
		return func(args []*vector.Vector, n int) (*vector.Vector, error) {
			v, err := codes(args, n)
			view = vector.Vector{Type: result, Len: n, Data: v.Data, Dict: dictionary}
			return &view, err
		}
	}
}

func bindStrftime(c *Call) (Expr, error) {
	if c.Args[0].Type().IsText() && !c.Args[1].Type().IsText() { // DuckDB takes either order
		c.Args[0], c.Args[1] = c.Args[1], c.Args[0]
	}
	t := timestampFor(c.Args[0])
	if err := c.accept(t, types.StringType); err != nil {
		return nil, err
	}
	clock := clockOf(t)
	return parsing(c, types.StringType, 1, parseTimeFormat, func(out *vector.Vector, r row, format timeFormat) error {
		out.Data = format.append(out.Data, clock.moment(r.int(0)), t.Kind == types.TimestampLTZ)
		endText(out)
		return nil
	})
}

func readingTime(try bool) binder {
	return func(c *Call) (Expr, error) {
		if err := c.accept(types.StringType, types.StringType); err != nil {
			return nil, err
		}
		t := timestampType
		if format, _ := constantText(c.Args[1]); strings.Contains(strings.ReplaceAll(format, "%%", ""), "%z") {
			t = instantType
		}
		return parsing(c, t, 1, parseReadableFormat, func(out *vector.Vector, r row, format timeFormat) error {
			switch micros, ok := format.read(r.text(0)); {
			case ok:
				putFixed(out, micros)
			case try:
				out.AppendNulls(1)
			default:
				return fault.Invalidf("%.100q is not a time in the format %.100q", r.text(0), r.text(1))
			}
			return nil
		})
	}
}

func loadZone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if zone, err := time.LoadLocation(name); err == nil && name != "" && name != "Local" && name != "localtime" {
		return zone, nil
	}
	return nil, fault.Invalidf("time zone %.100q not found; use a name such as 'Europe/Paris'", name)
}

func bindTimeZone(c *Call) (Expr, error) {
	from := timestampFor(c.Args[1])
	if err := c.accept(types.StringType, from); err != nil {
		return nil, err
	}
	to, shift := &types.Type{Kind: types.Timestamp, Precision: from.Precision}, offsetAt
	if from.Kind == types.Timestamp {
		to.Kind, shift = types.TimestampLTZ, func(zone *time.Location, wall int64) int64 { return -offsetOfWall(zone, wall) }
	}
	clock := clockOf(from)
	return parsing(c, to, 0, loadZone, func(out *vector.Vector, r row, zone *time.Location) error {
		m := clock.moment(r.int(1))
		ticks, err := clock.ticks(m.plus(types.Span{Micros: 1e6 * shift(zone, m.days*secondsPerDay+m.nanos/1e9)}))
		putFixed(out, ticks)
		return err
	})
}

// offsetAt returns the seconds that a zone is east of UTC at an instant.
func offsetAt(zone *time.Location, seconds int64) int64 {
	_, offset := time.Unix(seconds, 0).In(zone).Zone()
	return int64(offset)
}

// offsetOfWall is offsetAt for a local time. One that came twice is the later,
// and one that was skipped has the offset from before the change.
func offsetOfWall(zone *time.Location, wall int64) int64 {
	if later := offsetAt(zone, wall+secondsPerDay); offsetAt(zone, wall-later) == later {
		return later
	}
	return offsetAt(zone, wall-secondsPerDay)
}
