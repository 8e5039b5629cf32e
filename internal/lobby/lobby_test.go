package lobby

import (
	"net"
	"net/netip"
	"slices"
	"testing"
)

type fakeConn struct {
	net.Conn
	from   string
	closed *[]string
}

func (c fakeConn) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(c.from))
}

func (c fakeConn) Close() error {
	*c.closed = append(*c.closed, c.from)
	return nil
}

func TestTheOriginWithMostMakesRoom(t *testing.T) {
	var closed []string
	l := New(3)
	enter := func(peers ...string) {
		for _, peer := range peers {
			l.Enter(fakeConn{from: peer, closed: &closed})
		}
	}
	enter("192.0.2.1:1", "[2001:db8::1]:1", "[2001:db8::2]:1", "[2001:db8::3]:1", "192.0.2.2:1", "192.0.2.3:1")
	l.Leave(fakeConn{from: "192.0.2.2:1", closed: &closed})
	enter("192.0.2.4:1")
	if want := []string{"[2001:db8::1]:1", "[2001:db8::2]:1", "192.0.2.1:1"}; !slices.Equal(closed, want) {
		t.Errorf("closed %q, want %q", closed, want)
	}
}

func TestOrigins(t *testing.T) {
	for peer, want := range map[string]string{
		"192.0.2.1:5": "192.0.2.1", "[::ffff:192.0.2.1]:5": "192.0.2.1", "[2001:db8:1:2:3::4%eth0]:5": "2001:db8:1:2::",
	} {
		if got := OriginOf(peer).String(); got != want {
			t.Errorf("%s: got %s", peer, got)
		}
	}
}
