package types

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestTimesAreSpelledAsPackageTimeSpellsThem(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		n := int64(r.Uint64()) >> r.IntN(64) / ShortPow10(r.IntN(7)) * ShortPow10(r.IntN(2))
		for _, typ := range []*Type{TimestampOf(3), TimestampOf(6), TimestampOf(9)} {
			if got, want := string(typ.AppendTime(nil, n)), typ.ToTime(n).Format("2006-01-02 15:04:05.999999999"); got != want {
				t.Fatalf("%s, want %s", got, want)
			}
		}
		days := int64(int32(n))
		if got, want := string(DateType.AppendTime(nil, days)), time.Unix(days*86400, 0).UTC().Format(time.DateOnly); got != want {
			t.Fatalf("%s, want %s", got, want)
		}
	}
}
