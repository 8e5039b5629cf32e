package flightsql

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/flightd/flightd/internal/auth"
)

func TestTicketKeepsItsSnapshotUntilFetched(t *testing.T) {
	const expire = "CALL sys.expire_snapshots('t', 1)"
	c := startServer(t).connect()
	c.update("CREATE TABLE t (id INT) WITH ('flightd.upkeep' = 'false')", "INSERT INTO t VALUES (1)")
	info := must(c.Execute(c.ctx, "SELECT id FROM t"))
	c.update("INSERT OVERWRITE t VALUES (2)", expire)
	c.expect(info, "1")
	if call := must(c.Execute(c.ctx, expire)); call.TotalRecords != 1 {
		t.Errorf("%d snapshots expired, want 1", call.TotalRecords)
	}
	_, _, err := c.read(info.Endpoint[0].Ticket)
	expectStatus(t, err, codes.NotFound, "run the query again")
}

func TestUnfetchedTicketsLetGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, released := newTickets(time.Hour), make(chan int, 2)
		all.waiting.maxCount = 1
		for n := range 2 {
			all.keep(fmt.Sprint(n), &planned{principal: auth.Everyone, release: func() { released <- n }}, time.Minute)
		}
		if len(released) != 1 || <-released != 0 {
			t.Fatal("the ticket that was pushed out keeps its snapshots")
		}
		if time.Sleep(time.Minute + time.Second); len(released) != 1 {
			t.Error("the idle ticket keeps its snapshots")
		}
	})
}
