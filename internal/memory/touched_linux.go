package memory

import "golang.org/x/sys/unix"

// populate is only a hint: before Linux 5.14, or off a page's start, it does nothing.
func populate(buffer []byte) { _ = unix.Madvise(buffer, unix.MADV_POPULATE_WRITE) }
