package formattable

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/flightd/flightd/internal/datafile/parquet"
	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/paimon"
	"github.com/flightd/flightd/internal/textfile"
)

// Path names files within a table that the user may read.
type Path struct {
	Table   *paimon.Table
	Root    string // the table's virtual path
	Pattern string // with *, ?, [a-z] and **
	// Explain words an error of storage without the file's real place.
	Explain func(file string, err error) error
}

var formatsByExtension = map[string]string{
	".csv": "csv", ".tsv": "csv", ".json": "json", ".jsonl": "json", ".ndjson": "json", ".parquet": "parquet",
}

func formatOf(file string) string {
	plain, _ := textfile.CutCompression(file)
	return formatsByExtension[strings.ToLower(path.Ext(plain))]
}

// OfPath returns the files that a path matches, with the columns that they show.
func OfPath(ctx context.Context, p Path, hints map[string]string) (*Set, error) {
	s := &Set{Name: p.Root + "/" + p.Pattern, table: p.Table, root: p.Root, explain: p.Explain}
	if err := s.find(ctx, p.Pattern); err != nil {
		return nil, err
	}
	named := strings.ToLower(hints["file.format"])
	hints = maps.Clone(hints)
	delete(hints, "file.format")
	s.Format = cmp.Or(named, formatOf(s.matched[0].Path))
	for _, f := range s.matched {
		if format := formatOf(f.Path); named == "" && (format == "" || format != s.Format) {
			return nil, s.Explain(f, fault.Invalidf("the files' names must all end as those of CSV, of JSON or of Parquet do; "+
				"narrow the path, or add /*+ OPTIONS('file.format' = 'csv') */"))
		}
	}
	switch {
	case s.Format == "csv" || s.Format == "json":
		return s, s.inferText(ctx, hints)
	case s.Format != "parquet":
		return nil, fault.Invalidf("%s: 'file.format' must be csv, json or parquet, not %q", s.Name, named)
	case len(hints) > 0:
		return nil, fault.Invalidf("%s: a Parquet file has no option %q", s.Name, slices.Min(slices.Collect(maps.Keys(hints))))
	}
	return s, s.Explain(s.matched[0], s.adoptParquet(ctx))
}

func (s *Set) find(ctx context.Context, pattern string) error {
	if pattern == "" {
		return fault.Invalidf("%s is a table's directory; name a file in it, or several as in %s/*.csv", s.root, s.root)
	}
	if !isPattern(pattern) {
		in, err := s.open(ctx, File{Path: pattern})
		if err != nil {
			return err
		}
		s.matched = []File{{Path: pattern, Size: in.Size()}}
		return in.Close()
	}
	m := matcher{Set: s, tried: map[[2]string]bool{}}
	if err := m.match(ctx, "", pattern); err != nil {
		return err
	}
	if len(s.matched) == 0 {
		return fault.New(fault.NotFound, "no file matches %s", s.Name)
	}
	slices.SortFunc(s.matched, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	s.matched = slices.CompactFunc(s.matched, func(a, b File) bool { return a.Path == b.Path })
	return nil
}

func isPattern(text string) bool { return strings.ContainsAny(text, "*?[") }

type matcher struct {
	*Set
	tried   map[[2]string]bool // directories and patterns, which several ** would repeat
	visited int
}

// match adds the files below dir. A wildcard matches no hidden name.
func (m *matcher) match(ctx context.Context, dir, pattern string) error {
	first, rest, goesOn := strings.Cut(pattern, "/")
	if m.tried[[2]string{dir, pattern}] {
		return nil
	}
	m.tried[[2]string{dir, pattern}] = true
	if goesOn && !isPattern(first) {
		return m.match(ctx, path.Join(dir, first), rest)
	}
	entries, err := m.list(ctx, dir)
	if m.visited += 1 + len(entries); m.visited > MaxFiles {
		return fmt.Errorf("%s: %w", m.Name, errTooMany)
	}
	if err == nil && first == "**" && goesOn {
		err = m.match(ctx, dir, rest)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		entry, name := entries[i], path.Join(dir, entries[i].Name)
		matches, _ := path.Match(first, entry.Name) // a malformed pattern may still be a file's name
		switch {
		case !matches && first != entry.Name || isHidden(entry.Name) && !isHidden(first):
		case entry.IsDir && first == "**":
			err = m.match(ctx, name, pattern)
		case entry.IsDir && goesOn:
			err = m.match(ctx, name, rest)
		case !entry.IsDir && !goesOn && entry.Size > 0:
			m.matched = append(m.matched, File{Path: name, Size: entry.Size})
		}
	}
	return err
}

func (s *Set) inferText(ctx context.Context, hints map[string]string) error {
	inference, err := textfile.Infer(textfile.Format(s.Format), hints)
	for i := 0; err == nil && i < len(s.matched) && !inference.Done(); i++ {
		if err := s.sample(ctx, inference, s.matched[i]); err != nil {
			return s.Explain(s.matched[i], err)
		}
	}
	if err == nil {
		s.Text, err = inference.Schema()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	s.Fields = s.Text.Fields
	return nil
}

func (s *Set) sample(ctx context.Context, inference *textfile.Inference, f File) error {
	in, err := s.open(ctx, f)
	if err != nil {
		return err
	}
	defer in.Close()
	text, err := textfile.Decode(in, in.Size(), f.Path)
	if err != nil {
		return err
	}
	return inference.Add(ctx, text)
}

// adoptParquet takes the columns of the first file.
func (s *Set) adoptParquet(ctx context.Context) error {
	in, err := s.open(ctx, s.matched[0])
	if err != nil {
		return err
	}
	defer in.Close()
	file, err := parquet.Open(in.input())
	if err != nil {
		return err
	}
	s.Fields = file.Fields()
	return nil
}
