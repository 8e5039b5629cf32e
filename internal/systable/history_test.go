package systable

import (
	"encoding/json"
	"testing"
)

func TestDurationsAreSpelledAsInJava(t *testing.T) {
	for seconds, want := range map[json.Number]any{
		"": nil, "0.0": "PT0S", "10": "PT10S", "60.000000000": "PT1M", "86400.000000000": "PT24H",
		"129660.500000000": "PT36H1M0.5S", "3610.010": "PT1H10.01S",
	} {
		if got := isoDuration(seconds); got != want {
			t.Errorf("%q seconds: got %v, want %v", seconds, got, want)
		}
	}
}
