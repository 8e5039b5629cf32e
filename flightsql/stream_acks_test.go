package flightsql

import (
	"encoding/json"
	"testing"
)

func TestUnreadAcksAreBoundedAndKeepTheNewest(t *testing.T) {
	const last = 10 * maxUnsentAcks
	reading := make(chan struct{})
	var got []int64
	a := startAcks(func(text []byte) error {
		<-reading
		var sent ack
		err := json.Unmarshal(text, &sent)
		got = append(got, *sent.Number)
		return err
	})
	for number := range int64(last + 1) {
		a.add(ack{Number: &number})
	}
	close(reading)
	if err := a.finish(t.Context(), nil); err != nil || len(got) > maxUnsentAcks+1 || got[len(got)-1] != last {
		t.Errorf("%d acknowledgements up to %d, and %v", len(got), got[len(got)-1], err)
	}
}
