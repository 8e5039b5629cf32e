package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/flightd/flightd/catalog/pvfs"
	"github.com/flightd/flightd/internal/fault"
)

// source is what cp reads.
type source struct {
	name  string // under which it goes into a directory; empty if only its contents do
	files []sourceFile
}

type sourceFile struct {
	below []string // the names that lead to it from the source, of which pvfs.Path.Join approves
	open  func() (io.ReadCloser, error)
}

// target is what cp writes.
type target struct {
	isDir bool
	write func(below []string, content io.Reader) error
}

// copy lists every source before it writes anything, so it does not meet its own copies.
func (c *fsCommand) copy(ctx context.Context, args []string) error {
	from, to := args[:len(args)-1], args[len(args)-1]
	out, err := c.findTarget(ctx, to)
	if err != nil {
		return err
	}
	if len(from) > 1 && !out.isDir {
		return fmt.Errorf("several sources need a directory; end %s with a slash", to)
	}
	sources := make([]source, len(from))
	for i, text := range from {
		switch sources[i], err = c.findSource(ctx, text); {
		case err != nil:
			return err
		case !pvfs.Is(text) && !pvfs.Is(to):
			return fmt.Errorf("neither %s nor %s starts with %s", text, to, pvfs.Scheme)
		case text == "-" && out.isDir:
			return fmt.Errorf("standard input needs a file's path, and %s is a directory", to)
		}
	}
	for _, s := range sources {
		for _, f := range s.files {
			if out.isDir && s.name != "" {
				f.below = append([]string{s.name}, f.below...)
			}
			if err := copyFile(f, out); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyFile(f sourceFile, out target) error {
	content, err := f.open()
	if err != nil {
		return err
	}
	defer content.Close()
	return out.write(f.below, content)
}

func (c *fsCommand) findSource(ctx context.Context, text string) (s source, err error) {
	if text == "-" {
		return source{files: []sourceFile{{open: func() (io.ReadCloser, error) { return io.NopCloser(c.InOrStdin()), nil }}}}, nil
	}
	if !pvfs.Is(text) {
		return c.localSource(text)
	}
	text, onlyContents := strings.CutSuffix(text, "/.")
	p, err := pvfs.Parse(text)
	if err != nil {
		return s, err
	}
	if !onlyContents && p.Catalog != "" {
		s.name = p.Base()
	}
	return s, c.addVirtual(ctx, &s, p, len(p.Names()))
}

// addVirtual trusts no name in a listing, which may be a hostile server's: each goes through Join.
func (c *fsCommand) addVirtual(ctx context.Context, s *source, p pvfs.Path, depth int) error {
	add := func(p pvfs.Path) {
		s.files = append(s.files, sourceFile{p.Names()[depth:], func() (io.ReadCloser, error) { return c.tree.Read(ctx, p) }})
	}
	switch l, err := c.tree.List(ctx, p); {
	case err != nil:
		return err
	case !l.IsDir:
		add(p)
	case !c.recursive:
		return errNeedsRecursive(p.String())
	default:
		for _, e := range l.Entries {
			below, err := p.Join(e.Name)
			if err == nil && e.IsDir {
				err = c.addVirtual(ctx, s, below, depth)
			} else if err == nil {
				add(below)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func errNeedsRecursive(dir string) error { return fmt.Errorf("%s is a directory; give -r", dir) }

// localSource follows a link only if it is the source itself.
func (c *fsCommand) localSource(top string) (s source, err error) {
	if s.name = filepath.Base(top); s.name == "." || s.name == ".." || s.name == string(filepath.Separator) {
		s.name = ""
	}
	add := func(below []string) {
		s.files = append(s.files, sourceFile{below, func() (io.ReadCloser, error) { return os.Open(filepath.Join(top, filepath.Join(below...))) }})
	}
	switch info, err := os.Stat(top); {
	case err != nil:
		return s, err
	case !info.IsDir():
		add(nil)
		return s, nil
	case !c.recursive:
		return s, errNeedsRecursive(top)
	}
	err = fs.WalkDir(os.DirFS(top), ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil || e.IsDir():
			return err
		case !e.Type().IsRegular():
			return fmt.Errorf("%q is a link or a device, not a regular file; nothing was copied", filepath.Join(top, name))
		}
		add(strings.Split(name, "/"))
		return nil
	})
	return s, err
}

func (c *fsCommand) findTarget(ctx context.Context, text string) (target, error) {
	isDir := strings.HasSuffix(text, "/")
	if text == "-" {
		return target{}, errors.New("to print a file, use flightd fs cat")
	}
	if !pvfs.Is(text) {
		info, err := os.Stat(text)
		return target{isDir || err == nil && info.IsDir(), func(below []string, content io.Reader) error {
			if len(below) == 0 {
				return saveWithin(filepath.Dir(text), filepath.Base(text), content)
			}
			return saveWithin(text, path.Join(below...), content)
		}}, nil
	}
	p, err := pvfs.Parse(text)
	if err != nil {
		return target{}, err
	}
	if isDir = isDir || p.File == ""; !isDir {
		l, err := c.tree.List(ctx, p)
		if isDir = err == nil && l.IsDir; err != nil && fault.KindOf(err) != fault.NotFound {
			return target{}, err
		}
	}
	return target{isDir, func(below []string, content io.Reader) error {
		file, err := p.Join(below...)
		if err == nil {
			_, err = c.tree.Write(ctx, file, content)
		}
		return err
	}}, nil
}

// saveWithin writes a whole file or none. No name, and no link in the folder, leads out of it.
func saveWithin(folder, name string, content io.Reader) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if old, err := root.Lstat(name); err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%q is there already, and is not a regular file", filepath.Join(folder, name))
	}
	partial := path.Join(path.Dir(name), "."+rand.Text()+".tmp")
	file, err := root.Create(partial)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = cmp.Or(err, file.Close()); err == nil {
		err = root.Rename(partial, name)
	}
	if err != nil {
		_ = root.Remove(partial) // the first error says more
	}
	return err
}
