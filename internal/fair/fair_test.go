package fair

import (
	"net"
	"runtime"
	"sync/atomic"
	"testing"
)

// On one core, a message that has arrived is read within a few yields, where the
// runtime alone would let thousands pass.
func TestYieldLetsTheNetworkIn(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	var received atomic.Int32
	go func() {
		for {
			if _, _, err := conn.ReadFrom(make([]byte, 1)); err != nil {
				return
			}
			received.Add(1)
		}
	}()
	const messages = 100
	yields := 0
	for sent := range int32(messages) {
		if _, err := conn.WriteTo([]byte{0}, conn.LocalAddr()); err != nil {
			t.Fatal(err)
		}
		for ; received.Load() <= sent && yields <= 20*messages; yields++ {
			Enter()
			Enter()
			nextYield.Store(0)
			Yield(fewRows)
			Leave()
			Leave()
		}
	}
	if received.Load() != messages {
		t.Errorf("%d of %d messages were read after %d yields", received.Load(), messages, yields)
	}
}
