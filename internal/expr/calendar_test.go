package expr

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	dates := []int32{math.MinInt32, math.MaxInt32}
	for i := range int32(150_000) { // a whole cycle of 400 years, and then any
		dates = append(dates, i-100_000, int32(random.Uint32()))
	}
	years, months := make([]int64, len(dates)), make([]int64, len(dates))
	if yearsOfDates(years, dates) != nil || monthsOfDates(months, dates) != nil {
		t.Fatal("a part of a date failed")
	}
	for i, days := range dates {
		m, at := moment{days: int64(days)}, time.Unix(int64(days)*secondsPerDay, 0).UTC()
		isoYear, week := at.ISOWeek()
		want := [...]int{at.Year(), at.Year(), int(at.Month()), int(at.Month()), at.Day(), at.YearDay(), isoYear, week,
			int(at.Weekday()), int(days) - at.Day() + 1}
		for part, got := range [...]int64{years[i], m.year(), months[i], m.month(), m.day(), m.dayOfYear(),
			m.thursday().year(), m.week(), (m.weekday() + 1) % 7, firstOfMonth(m.months())} {
			if got != int64(want[part]) {
				t.Fatalf("part %d of %s is %d, want %d", part, at, got, want[part])
			}
		}
	}
}
