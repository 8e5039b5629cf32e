package storage

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// openFile has the kernel confine the name, which takes one system call where
// os.Root takes two per directory. It leaves to os.Root all that the kernel
// refuses, as an old or sandboxed one does everything.
func (l *Local) openFile(name string, flags int, mode fs.FileMode) (*os.File, error) {
	how := unix.OpenHow{
		Flags: uint64(flags | unix.O_CLOEXEC), Mode: uint64(mode), Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	}
	var fd int
	var openErr error
	conn, err := l.top.SyscallConn()
	if err == nil {
		err = conn.Control(func(top uintptr) { fd, openErr = unix.Openat2(int(top), name, &how) })
	}
	if err != nil || openErr != nil {
		return l.root.OpenFile(name, flags, mode)
	}
	return os.NewFile(uintptr(fd), filepath.Join(l.dir, name)), nil
}
