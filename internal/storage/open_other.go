//go:build !linux

package storage

import (
	"io/fs"
	"os"
)

func (l *Local) openFile(name string, flags int, mode fs.FileMode) (*os.File, error) {
	return l.root.OpenFile(name, flags, mode)
}

func (*Local) surelyLacks(string) bool { return false }

func (*Local) surelyDirect(string) bool { return false }
