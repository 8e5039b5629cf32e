package importer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/fault"
)

// inputs are the files of an import, in the order in which they are read.
type inputs struct {
	files    []*file
	format   string
	notes    []string // for the user
	progress *Progress
	skipped  map[string]int64 // by what they are
	seen     map[string]bool  // absolute paths
}

// findInputs expands the sources, and settles their one format.
func findInputs(ctx context.Context, r *Request) (_ *inputs, err error) {
	in := &inputs{progress: r.Progress, skipped: map[string]int64{}, seen: map[string]bool{}}
	if err = in.addAll(ctx, r); err == nil {
		err = in.chooseFormat(r.Format)
	}
	if err != nil {
		in.close()
		return nil, err
	}
	for _, what := range []string{hidden, linkToFolder, brokenLink, special, otherFormat} {
		if n := in.skipped[what]; n > 0 {
			in.notes = append(in.notes, fmt.Sprintf("Skipping %s: %d.", what, n))
		}
	}
	return in, nil
}

// What is skipped within a folder.
const (
	hidden       = "hidden files and folders"
	linkToFolder = "links to folders"
	brokenLink   = "broken links"
	special      = "pipes, sockets and devices"
	otherFormat  = "files of other formats"
)

func (in *inputs) addAll(ctx context.Context, r *Request) error {
	for _, name := range r.Sources {
		info, err := os.Stat(name)
		switch {
		case name == "-":
			err = in.addStream(ctx, "standard input", r.Stdin, r.TempDir)
		case strings.Contains(name, "://") && err != nil:
			err = fault.Invalidf("%s is not a file of this machine; download it, or pipe it to the source -", name)
		case err != nil && strings.ContainsAny(name, "*?["):
			err = in.addMatches(ctx, name)
		case err != nil:
			err = fmt.Errorf("%s: %w", name, withoutPath(err))
		case info.IsDir():
			root := ""
			if len(r.Sources) > 1 { // their files may have the same names
				root = name
			}
			err = in.addFolder(ctx, name, root)
		case info.Mode().IsRegular():
			in.add(&file{name: name, label: name, size: info.Size()})
		default:
			err = in.addStream(ctx, name, &lazyFile{name: name}, r.TempDir)
		}
		if err != nil {
			return err
		}
	}
	if len(in.files) == 0 {
		return fault.Invalidf("there are no files in %.300s, other than hidden ones", strings.Join(r.Sources, ", "))
	}
	return nil
}

// add takes a file once, however often it is named.
func (in *inputs) add(f *file) {
	absolute, err := filepath.Abs(f.name)
	if err != nil || !in.seen[absolute] {
		in.files, in.seen[absolute] = append(in.files, f), true
	}
}

// addFolder adds all below dir, labelled by their paths from it, after prefix.
func (in *inputs) addFolder(ctx context.Context, dir, prefix string) error {
	return in.walk(ctx, dir, func(name string, size int64, below []string) {
		in.add(&file{name: name, label: filepath.Join(prefix, filepath.Join(below...)), size: size, inFolder: true})
	}, nil)
}

// walk visits the files below dir in the order of their names. It follows links to files, but none to a folder, which may be a loop.
func (in *inputs) walk(ctx context.Context, dir string, visit func(name string, size int64, below []string), below []string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("%s: %w", dir, withoutPath(err))
	}
	for _, entry := range entries {
		name, below := within(dir, entry.Name()), append(slices.Clip(below), entry.Name())
		info, err := os.Stat(name)
		switch isLink := entry.Type()&fs.ModeSymlink != 0; {
		case strings.HasPrefix(entry.Name(), "."):
			in.skipped[hidden]++
		case err != nil && isLink && !errors.Is(err, fs.ErrPermission):
			in.skipped[brokenLink]++
		case err != nil:
			return fmt.Errorf("%s: %w", name, withoutPath(err))
		case info.IsDir() && isLink:
			in.skipped[linkToFolder]++
		case info.IsDir():
			if err := in.walk(ctx, name, visit, below); err != nil {
				return err
			}
		case info.Mode().IsRegular():
			visit(name, info.Size(), below)
		default:
			in.skipped[special]++
		}
	}
	return ctx.Err()
}

// within is filepath.Join without its cleaning, which is wrong for ".." after a link.
func within(dir, name string) string {
	if dir == "." {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

func (in *inputs) addMatches(ctx context.Context, pattern string) error {
	dir := "."
	if filepath.IsAbs(pattern) {
		dir = "/"
	}
	matches, err := match(ctx, dir, strings.FieldsFunc(pattern, func(r rune) bool { return r == '/' }))
	if err != nil {
		return err
	} else if len(matches) == 0 {
		return fault.New(fault.NotFound, "no file matches %s", pattern)
	}
	slices.Sort(matches)
	for _, name := range slices.Compact(matches) {
		if info, err := os.Stat(name); err != nil {
			in.skipped[brokenLink]++
		} else if info.Mode().IsRegular() {
			in.add(&file{name: name, label: name, size: info.Size()})
		} else if !info.IsDir() {
			in.skipped[special]++
		} else if err := in.addFolder(ctx, name, name); err != nil {
			return err
		}
	}
	return nil
}

// match returns the paths below dir that the parts of a pattern spell. A wildcard matches no hidden name, and ** no link.
func match(ctx context.Context, dir string, parts []string) (matches []string, err error) {
	if len(parts) == 0 {
		return []string{dir}, ctx.Err()
	}
	first, rest := parts[0], parts[1:]
	if _, err := os.Lstat(within(dir, first)); err == nil {
		return match(ctx, within(dir, first), rest)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || !strings.ContainsAny(first, "*?[") {
		return nil, nil //nolint:nilerr // nothing matches there
	}
	entries, err := os.ReadDir(dir)
	if err == nil && first == "**" {
		if matches, err = match(ctx, dir, rest); len(rest) == 0 {
			return matches, err
		}
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		var more []string
		name := entries[i].Name()
		switch fits, _ := filepath.Match(first, name); {
		case !fits || name[0] == '.' && first[0] != '.':
		case first != "**":
			more, err = match(ctx, within(dir, name), rest)
		case entries[i].IsDir():
			more, err = match(ctx, within(dir, name), parts)
		}
		matches = append(matches, more...)
	}
	return matches, err
}

func withoutPath(err error) error {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		return pathErr.Err
	}
	return err
}

func (in *inputs) bytes() (total int64) {
	for _, f := range in.files {
		total += f.size
	}
	return total
}

func (in *inputs) close() {
	for _, f := range in.files {
		if f.spooled != nil {
			f.spooled.Close()
		}
	}
}

// String describes the files.
func (in *inputs) String() string {
	what := count(int64(len(in.files)), "file")
	if len(in.files) == 1 {
		what = in.files[0].name
	}
	return fmt.Sprintf("%s (%s, %s)", what, formatTitles[in.format], size(in.bytes()))
}
