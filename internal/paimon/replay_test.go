package paimon

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestReplayTellsNamesakesApart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var history, want []*Entry
		addsTwice := false
		for i := 0; i < 20 && !addsTwice; i++ {
			e := entryOf(Add, []string{"a", "b"}[random.IntN(2)], random.Int32N(3))
			at := slices.IndexFunc(want, func(live *Entry) bool { return live.Identity() == e.Identity() })
			switch isOdd := random.IntN(15) == 0; {
			case at < 0 && isOdd:
				e.Kind = Delete
			case at < 0:
				want = append(want, e)
			case isOdd:
				addsTwice = true
			default:
				e.Kind, want = Delete, slices.Delete(want, at, at+1)
			}
			history = append(history, e)
		}
		got, err := replay(history)
		if (err != nil) != addsTwice || err == nil && !slices.Equal(got, want) {
			t.Fatalf("got %d files and %v; want %d, or an error if %t", len(got), err, len(want), addsTwice)
		}
	}
}
