package formattable

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/evolve"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/parallel"
	"github.com/flightd/flightd/internal/predicate"
	"github.com/flightd/flightd/internal/storage"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

const (
	// MaxFiles is the most files and directories that one scan may visit.
	MaxFiles = 1_000_000
	// listers is how many directories are listed at once, which hides an object store's delay.
	listers = 16
)

var errTooMany = fault.New(fault.Limit, "there are more than %d files and directories to read", MaxFiles)

// Listing is the files that may hold rows of a predicate.
type Listing struct {
	Files []File // by path
	// Kept counts partitions. Pruned counts directories at any level, which are not entered.
	Kept, Pruned int
}

// isHidden holds for the markers and unfinished files of Hadoop's writers.
func isHidden(name string) bool { return name[0] == '_' || name[0] == '.' }

// List finds the files, a level of directories at a time.
func (s *Set) List(ctx context.Context, p *predicate.Predicate) (l Listing, err error) {
	if s.root != "" {
		return Listing{Files: s.matched}, nil
	}
	level, visited := []File{{}}, 0
	for depth := 0; len(level) > 0; depth++ {
		if depth == len(s.Partitions) && depth > 0 {
			l.Kept = len(level)
		}
		entries, err := s.listAll(ctx, level)
		if err != nil {
			return l, fmt.Errorf("table %s: %w", s.Name, err)
		}
		var next []File
		for i, dir := range level {
			if visited += len(entries[i]); visited > MaxFiles {
				return l, fmt.Errorf("table %s: %w", s.Name, errTooMany)
			}
			for _, entry := range entries[i] {
				f := File{Path: path.Join(dir.Path, entry.Name), Size: entry.Size, Partition: dir.Partition}
				switch {
				case depth < len(s.Partitions):
					value, ok, err := s.partitionValue(s.Partitions[depth], entry)
					if err != nil {
						return l, fmt.Errorf("table %s: directory %s: %w", s.Name, f.Path, err)
					}
					if f.Partition = append(slices.Clip(f.Partition), value); ok && s.mayMatch(p, f.Partition) {
						next = append(next, f)
					} else if ok {
						l.Pruned++
					}
				case isHidden(entry.Name):
				case entry.IsDir:
					next = append(next, f)
				case f.Size > 0:
					l.Files = append(l.Files, f)
				}
			}
		}
		level = next
	}
	slices.SortFunc(l.Files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return l, nil
}

func (s *Set) listAll(ctx context.Context, dirs []File) ([][]storage.Info, error) {
	return parallel.Map(ctx, listers, dirs, func(ctx context.Context, dir File) ([]storage.Info, error) {
		return s.list(ctx, dir.Path)
	})
}

// partitionValue reads an entry's name, if it is the directory of one of a key's values.
func (s *Set) partitionValue(key types.Field, entry storage.Info) (_ types.Value, ok bool, err error) {
	options := s.table.Options
	text, null := unescape(entry.Name), options.DefaultPartitionName()
	if options.OnlyValuesInPaths() {
		ok = !isHidden(entry.Name) || text == null
	} else {
		text, ok = strings.CutPrefix(text, key.Name+"=")
	}
	if ok = ok && entry.IsDir; !ok || text == null {
		return nil, ok, nil
	}
	if key.Type.IsText() {
		return text, true, nil
	}
	convert, err := evolve.New(types.StringType, key.Type)
	if err != nil {
		return nil, false, err
	}
	value, err := convert(vector.Of(types.StringType, text))
	if err != nil {
		return nil, false, err
	}
	return value.Value(0), true, nil
}

var escapedByte = regexp.MustCompile(`%[0-7][[:xdigit:]]`)

// unescape leaves a % that starts no escape, as Hive does.
func unescape(name string) string {
	return escapedByte.ReplaceAllStringFunc(name, func(escape string) string {
		text, _ := url.PathUnescape(escape) // the pattern admits nothing that fails
		return text
	})
}

// PartitionIndex returns a column's place among the partition keys, or -1.
func (s *Set) PartitionIndex(field types.Field) int {
	return slices.IndexFunc(s.Partitions, func(key types.Field) bool { return key.ID == field.ID })
}

// mayMatch tests the values of the leading partition keys.
func (s *Set) mayMatch(p *predicate.Predicate, values []types.Value) bool {
	return p.MayMatch(func(field types.Field) predicate.Stats {
		if i := s.PartitionIndex(field); i >= 0 && i < len(values) {
			return predicate.StatsOf(values[i])
		}
		return predicate.Stats{}
	})
}
