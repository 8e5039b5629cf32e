package goclients

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// address is the host and port of the server that all tests share.
var address string

func TestMain(m *testing.M) {
	if err := withServer(func() { m.Run() }); err != nil {
		log.Fatal(err)
	}
}

// withServer serves a new warehouse with $SERVER_BINARY, or else with the checkout.
func withServer(run func()) error {
	dir, err := os.MkdirTemp("", "goclients")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary := os.Getenv("SERVER_BINARY")
	if binary == "" {
		binary = filepath.Join(dir, "flightd")
		build := exec.Command("go", "build", "-o", binary, "./cmd/flightd")
		build.Dir, build.Env = "../..", append(os.Environ(), "CGO_ENABLED=0")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building flightd: %w: %s", err, output)
		}
	}
	server := exec.Command(binary, "serve", "--listen", "127.0.0.1:0", "--warehouse", filepath.Join(dir, "warehouse"))
	output, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	defer func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}()
	url := regexp.MustCompile(`grpc://(127\.0\.0\.1:\d+)`)
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if match := url.FindStringSubmatch(lines.Text()); match != nil {
			address = match[1]
			go func() { _, _ = io.Copy(io.Discard, output) }()
			run()
			return nil
		}
	}
	return fmt.Errorf("%s ended without printing its address", binary)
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
