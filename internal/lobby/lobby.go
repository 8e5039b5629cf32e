// Package lobby bounds the connections that have not shown who they are.
//
// A full lobby refuses nobody, or whoever filled it would lock all others out. It closes the
// oldest connection of the origin that has most.
package lobby

import (
	"container/list"
	"net"
	"net/netip"
	"sync"
)

// OriginOf returns a peer's IPv4 address or its IPv6 /64, which one machine can have to itself.
func OriginOf(peer string) netip.Addr {
	parsed, _ := netip.ParseAddrPort(peer) // peers without an address share one origin
	address := parsed.Addr().Unmap()
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().Addr()
	}
	return address
}

// Lobby is safe for concurrent use.
type Lobby struct {
	size int

	mu       sync.Mutex
	guests   map[net.Conn]*list.Element
	byOrigin map[netip.Addr]*list.List // of guest, the oldest first
	arrivals int64
}

type guest struct {
	conn    net.Conn
	origin  netip.Addr
	arrival int64
}

// New returns a lobby for size connections.
func New(size int) *Lobby {
	return &Lobby{size: size, guests: map[net.Conn]*list.Element{}, byOrigin: map[netip.Addr]*list.List{}}
}

// Enter adds a connection that is not inside, and closes another if there is no room.
func (l *Lobby) Enter(conn net.Conn) {
	if evicted := l.add(conn); evicted != nil {
		_ = evicted.Close()
	}
}

func (l *Lobby) add(conn net.Conn) (evicted net.Conn) {
	origin := OriginOf(conn.RemoteAddr().String())
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byOrigin[origin] == nil {
		l.byOrigin[origin] = list.New()
	}
	l.arrivals++
	l.guests[conn] = l.byOrigin[origin].PushBack(guest{conn, origin, l.arrivals})
	if len(l.guests) <= l.size {
		return nil
	}
	var chosen guest
	most := 0
	for _, guests := range l.byOrigin {
		if oldest, n := guests.Front().Value.(guest), guests.Len(); n > most || n == most && oldest.arrival < chosen.arrival {
			chosen, most = oldest, n
		}
	}
	l.remove(chosen.conn)
	return chosen.conn
}

// Leave takes a connection out, if it is inside.
func (l *Lobby) Leave(conn net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(conn)
}

func (l *Lobby) remove(conn net.Conn) {
	if element, ok := l.guests[conn]; ok {
		origin := element.Value.(guest).origin
		if l.byOrigin[origin].Remove(element); l.byOrigin[origin].Len() == 0 {
			delete(l.byOrigin, origin)
		}
		delete(l.guests, conn)
	}
}
