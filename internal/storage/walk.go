package storage

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// Info is a regular file or a directory. An object store's directory has no time.
type Info struct {
	Name     string
	IsDir    bool
	Size     int64
	Modified time.Time
}

// SortByName orders what Describe returned.
func SortByName(infos []Info) {
	slices.SortFunc(infos, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
}

// Walk visits all that lies under dir in order of name, with its path from dir, and follows
// no link. visit returns fs.SkipDir to stay out of a directory.
func Walk(ctx context.Context, files FS, dir string, visit func(name string, info Info) error) error {
	var walk func(below string) error
	walk = func(below string) error {
		infos, err := files.Describe(ctx, path.Join(dir, below))
		if err != nil {
			return err
		}
		SortByName(infos)
		for _, info := range infos {
			name := path.Join(below, info.Name)
			if err = visit(name, info); err == nil && info.IsDir {
				err = walk(name)
			}
			if err != nil && !errors.Is(err, fs.SkipDir) {
				return err
			}
		}
		return nil
	}
	return walk("")
}
