package write

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestCourtesyEndsWithAWinAndTakesHalfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c courtesy
		expectWait := func(want time.Duration) {
			t.Helper()
			start := time.Now()
			if c.extend(t.Context()); time.Since(start) != want {
				t.Errorf("a statement waited %s, want %s", time.Since(start), want)
			}
		}
		expectWait(0)
		c.note(false)
		expectWait(longestCourtesy) // the client has gone
		c.note(false)
		expectWait(0)
		time.Sleep(longestCourtesy + 1)
		time.AfterFunc(time.Millisecond, func() { c.note(true) })
		expectWait(time.Millisecond)
		time.Sleep(time.Second)
		expectWait(0)
	})
}
