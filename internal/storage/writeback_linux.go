package storage

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback has the kernel begin to write a file's dirty pages, without waiting.
// It is only a hint: the sync that follows reports any failure.
func startWriteback(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}
