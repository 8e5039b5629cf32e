package shell

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// outputFile takes results. They go to a hidden file beside it, which publish renames,
// so a statement that fails leaves what was there.
type outputFile struct {
	*os.File
	path    string
	partial string // the hidden name, until it is published
	format  string // if its name implies one
	once    bool   // it takes only the next result
	results int
	size    int64 // of the complete results
}

func createOutput(path string) (*outputFile, error) {
	o := &outputFile{path: path, format: formatOfFile(path)}
	existing, err := os.Stat(path)
	if err == nil && !existing.Mode().IsRegular() { // a pipe or a device cannot be replaced
		o.File, err = os.OpenFile(path, os.O_WRONLY, 0)
		return o, o.explain(err)
	}
	mode := fs.FileMode(0o666)
	if err == nil {
		mode = existing.Mode().Perm()
		if o.path, err = filepath.EvalSymlinks(path); err != nil { // a rename would replace the link
			return nil, err
		}
	}
	o.partial = filepath.Join(filepath.Dir(o.path), ".flightd-"+rand.Text()+".partial")
	o.File, err = os.OpenFile(o.partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return o, o.explain(err)
}

// explain names the file that the user gave, not the hidden one.
func (o *outputFile) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", o.path, cmp.Or(errors.Unwrap(err), err))
}

func (o *outputFile) Write(data []byte) (int, error) {
	n, err := o.File.Write(data)
	return n, o.explain(err)
}

// keep notes that a result is complete.
func (o *outputFile) keep() {
	o.results++
	o.size, _ = o.Seek(0, io.SeekCurrent) // a pipe has no position
}

// undo takes back a result that is not complete, where the file allows it.
func (o *outputFile) undo() {
	if o.Truncate(o.size) == nil {
		_, _ = o.Seek(o.size, io.SeekStart)
	}
}

func (o *outputFile) publish() error {
	if o.partial == "" {
		return nil
	}
	err := o.Sync()
	if err == nil {
		err = os.Rename(o.partial, o.path)
	}
	if err == nil {
		o.partial = ""
	}
	return o.explain(err)
}

// close drops what was not published.
func (o *outputFile) close() {
	o.Close()
	if o.partial != "" {
		os.Remove(o.partial)
	}
}
