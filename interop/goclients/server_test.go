package goclients

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// binary is $SERVER_BINARY, or else built from the checkout.
var binary string

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "goclients"))
	defer os.RemoveAll(dir)
	if binary = os.Getenv("SERVER_BINARY"); binary == "" {
		binary = filepath.Join(dir, "flightd")
		build := exec.Command("go", "build", "-o", binary, "./cmd/flightd")
		build.Dir, build.Env, build.Stderr = "../..", append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		check(build.Run())
	}
	m.Run()
}

// serve starts a server on an empty warehouse, and returns its address.
func serve(t *testing.T, flags ...string) string {
	server := exec.Command(binary, append([]string{"serve", "--listen", "127.0.0.1:0", "--warehouse", t.TempDir()}, flags...)...)
	var log bytes.Buffer
	server.Stderr = &log
	output := must(server.StdoutPipe())
	check(server.Start())
	stop := func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}
	t.Cleanup(stop)
	url := regexp.MustCompile(`grpc://(127\.0\.0\.1:\d+)`)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if match := url.FindStringSubmatch(lines.Text()); match != nil {
			return match[1]
		}
	}
	stop()
	panic("the server printed no address, but: " + log.String())
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
