package web

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestSilentConnectionsKeepNobodyOut(t *testing.T) {
	room, started, finish := newRoom(2, 2), make(chan struct{}), make(chan struct{})
	server := httptest.NewUnstartedServer(room.around(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			started <- struct{}{}
			<-finish
		}
	})))
	server.Config.ConnState, server.Config.ConnContext = room.watch, withConn
	server.Start()
	defer server.Close()
	answers := make(chan int, 4)
	get := func(path string) {
		request, _ := http.NewRequestWithContext(context.Background(), http.MethodGet, server.URL+path, nil)
		request.Close = true
		response, err := server.Client().Do(request)
		if err != nil {
			answers <- 0
			return
		}
		response.Body.Close()
		answers <- response.StatusCode
	}
	expect := func(want int) {
		t.Helper()
		if got := <-answers; got != want {
			t.Errorf("got status %d, want %d", got, want)
		}
	}
	go get("/slow")
	<-started
	var silent []net.Conn
	for range 5 {
		conn, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		silent = append(silent, conn)
	}
	get("/")
	expect(http.StatusOK)
	_ = silent[0].SetDeadline(time.Now().Add(time.Minute))
	if _, err := silent[0].Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest silent connection: %v", err)
	}
	go get("/slow")
	<-started
	get("/")
	expect(http.StatusServiceUnavailable)
	close(finish)
	expect(http.StatusOK)
	expect(http.StatusOK)
}
