package expr

import (
	"slices"
	"strings"
	"time"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
)

// datePart is a field of a date or time, and the function of the same name.
type datePart struct {
	names   []string
	doc     string
	ofClock bool // a TIME has it
	of      func(time.Time) int
}

var dateParts = []datePart{
	{[]string{"year"}, "the year", false, time.Time.Year},
	{[]string{"quarter"}, "the quarter, 1 to 4", false, func(t time.Time) int { return (int(t.Month()) + 2) / 3 }},
	{[]string{"month"}, "the month, 1 to 12", false, func(t time.Time) int { return int(t.Month()) }},
	{[]string{"week", "weekofyear"}, "the ISO week", false, func(t time.Time) int { _, week := t.ISOWeek(); return week }},
	{[]string{"day", "dayofmonth"}, "the day of the month", false, time.Time.Day},
	{[]string{"dayofweek", "dow"}, "0 for Sunday to 6", false, func(t time.Time) int { return int(t.Weekday()) }},
	{[]string{"dayofyear", "doy"}, "the day of the year, from 1", false, time.Time.YearDay},
	{[]string{"hour"}, "the hour", true, time.Time.Hour},
	{[]string{"minute"}, "the minute", true, time.Time.Minute},
	{[]string{"second"}, "the whole seconds of the minute", true, time.Time.Second},
}

func timeFunctions() []function {
	table := []function{{
		name: "date_part", aliases: []string{"datepart"},
		doc:  "date_part('year', date or timestamp): the part of that name, in UTC",
		bind: taking(2, 2, bindDatePart),
	}}
	for _, part := range dateParts {
		table = append(table, function{
			name: part.names[0], aliases: part.names[1:],
			doc:  part.names[0] + "(date or timestamp): " + part.doc,
			bind: taking(1, 1, part.bind),
		})
	}
	return table
}

func bindDatePart(c *Call) (Expr, error) {
	name, ok := constantText(c.Args[0])
	if !ok {
		return nil, fault.Unsupportedf("date_part of a part that is not a text constant")
	}
	singular := strings.TrimSuffix(strings.ToLower(name), "s")
	for _, part := range dateParts {
		if slices.Contains(part.names, singular) {
			return NewCall(singular, c.Args[1])
		}
	}
	return nil, fault.Unsupportedf("date part %q", name)
}

func (p datePart) bind(c *Call) (Expr, error) {
	t := c.Args[0].Type()
	switch {
	case t.Kind == types.Date:
		return c.returning(types.BigIntType, map1(func(days int32) int64 {
			return int64(p.of(time.Unix(int64(days)*24*60*60, 0).UTC()))
		}))
	case t.Kind == types.Time && p.ofClock:
		return c.returning(types.BigIntType, map1(func(millis int32) int64 {
			return int64(p.of(time.UnixMilli(int64(millis)).UTC()))
		}))
	case !t.IsTimestamp():
		t = types.TimestampOf(6)
	}
	return signature(types.BigIntType, map1(func(ticks int64) int64 { return int64(p.of(t.ToTime(ticks))) }), t)(c)
}
