package users

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const lockTime = 30 * time.Second

// ReadBytes returns a users file's content, unless others could have written it or read its secrets.
func ReadBytes(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Mode().Perm()&0o022 != 0 {
		return nil, fmt.Errorf("others may write it (mode %04o); give it mode 0600", info.Mode().Perm())
	}
	data, err := os.ReadFile(path)
	if err == nil && info.Mode().Perm()&0o004 != 0 && holdsKeys(data) {
		return nil, fmt.Errorf("it holds access keys, and anyone may read it (mode %04o); give it mode 0600", info.Mode().Perm())
	}
	return data, err
}

func holdsKeys(data []byte) bool {
	file, err := Parse(data)
	return err == nil && slices.ContainsFunc(file.Names(), func(name string) bool { return len(file.Users[name].Keys) > 0 })
}

// Read returns the users file at path.
func Read(path string) (file *File, err error) {
	data, err := ReadBytes(path)
	if err == nil {
		file, err = Parse(data)
	}
	if err != nil {
		return nil, fmt.Errorf("users file %s: %w", path, err)
	}
	return file, nil
}

// Edit changes the users file at path, which it makes if there is none. If anything fails, the
// file stays as it was.
func Edit(ctx context.Context, path string, change func(*File) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // a rename would replace the link
	}
	// The lock is a file of its own, since each edit replaces the users file.
	lock := flock.New(path + ".lock")
	defer lock.Close()
	ctx, cancel := context.WithTimeout(ctx, lockTime)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	file, err := Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		file = &File{Version: version, Users: map[string]*User{}}
	} else if err != nil {
		return err
	}
	if err := change(file); err != nil {
		return err
	}
	if err := file.check(); err != nil {
		return err
	}
	data, err := json.MarshalIndent(file, "", "  ")
	if err == nil {
		err = replace(path, append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("writing users file %s: %w", path, err)
	}
	return nil
}

func replace(path string, data []byte) error {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	temp, err := os.CreateTemp(dir.Name(), "."+filepath.Base(path)+"-*") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, keepOwner(path, temp), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	return dir.Sync()
}

// keepOwner lets a server go on reading its file after root has edited it.
func keepOwner(path string, replacement *os.File) error {
	if info, err := os.Stat(path); err == nil && os.Geteuid() == 0 {
		if owner, ok := info.Sys().(*syscall.Stat_t); ok {
			return replacement.Chown(int(owner.Uid), int(owner.Gid))
		}
	}
	return nil
}
