package logging

import (
	"bytes"
	"io"
	"log/slog"
	"strings"
	"testing"
)

func TestBlockedOutputDropsLinesAndSaysSo(t *testing.T) {
	reader, writer := io.Pipe()
	log, err := New(writer, "json", slog.LevelInfo)
	if err != nil {
		t.Fatal(err)
	}
	const lines = 200
	for range lines {
		log.Info("filler", "text", strings.Repeat("x", maxPendingBytes/50))
	}
	go func() {
		log.lines.flush()
		log.lines.flush()
		writer.Close()
	}()
	out, _ := io.ReadAll(reader)
	kept := int64(bytes.Count(out, []byte("filler")))
	if log.Dropped() == 0 || kept+log.Dropped() != lines || !bytes.Contains(out, []byte("log lines were dropped")) {
		t.Errorf("kept %d and dropped %d of %d", kept, log.Dropped(), lines)
	}
}
