package storage

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// openFile has the kernel confine the name, which takes one system call where
// os.Root takes two per directory. It leaves to os.Root all that the kernel
// refuses, as an old or sandboxed one does everything.
func (l *Local) openFile(name string, flags int, mode fs.FileMode) (*os.File, error) {
	fd, err := l.openBeneath(name, flags, mode)
	if err != nil {
		return l.root.OpenFile(name, flags, mode)
	}
	return os.NewFile(uintptr(fd), filepath.Join(l.dir, name)), nil
}

// surelyLacks is a quick way to learn that a name is free, as the next snapshot's
// is for nearly every statement.
func (l *Local) surelyLacks(name string) bool {
	fd, err := l.openBeneath(name, unix.O_PATH, 0)
	if err == nil {
		_ = unix.Close(fd)
	}
	return errors.Is(err, unix.ENOENT)
}

// surelyDirect is a quick way to learn that a name is a regular file's, and passes no link.
func (l *Local) surelyDirect(name string) bool {
	fd, err := l.openBeneath(name, unix.O_PATH, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var info unix.Stat_t
	return unix.Fstat(fd, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFREG
}

func (l *Local) openBeneath(name string, flags int, mode fs.FileMode) (fd int, err error) {
	how := unix.OpenHow{
		Flags: uint64(flags | unix.O_CLOEXEC), Mode: uint64(mode), Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS,
	}
	var openErr error
	conn, err := l.top.SyscallConn()
	if err == nil {
		err = conn.Control(func(top uintptr) { fd, openErr = unix.Openat2(int(top), name, &how) })
	}
	return fd, cmp.Or(err, openErr)
}
