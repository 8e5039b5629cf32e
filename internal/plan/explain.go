package plan

import (
	"context"
	"fmt"
	"strings"

	"github.com/flightd/flightd/internal/expr"
	"github.com/flightd/flightd/scan"
)

// Explain spells an optimised plan as the lines of an indented tree. It reads
// the footers of the files that scans keep.
func Explain(ctx context.Context, node Node) ([]string, error) {
	return ExplainWith(ctx, node, func(Node) string { return "" })
}

// ExplainWith is Explain with a note at the end of each node's line.
func ExplainWith(ctx context.Context, node Node, note func(Node) string) ([]string, error) {
	var below []string
	if s, ok := node.(*Scan); ok {
		var err error
		if below, err = s.details(ctx); err != nil {
			return nil, err
		}
	}
	for _, input := range node.Inputs() {
		lines, err := ExplainWith(ctx, *input, note)
		if err != nil {
			return nil, err
		}
		below = append(below, lines...)
	}
	return Nest(node.String()+note(node), below), nil
}

// Nest returns head, and then lines indented under it.
func Nest(head string, lines []string) []string {
	return append([]string{head}, Map(lines, func(line string) string { return "  " + line })...)
}

func (s *Scan) String() string {
	if files := s.Source.Plain(); files != nil {
		return "Scan " + files.Name
	}
	return "Scan " + s.Source.Table().String()
}

func (s *Scan) details(ctx context.Context) ([]string, error) {
	stats, err := s.Files.Stats(ctx)
	if err != nil {
		return nil, err
	}
	lines := []string{"snapshot: " + snapshotOf(s.Source)}
	if changes := s.Source.Changes(); changes != nil {
		lines[0] = "changes: " + changes.String()
	}
	files := s.Source.Plain()
	if files != nil {
		lines[0] = "format: " + files.Format
	}
	if other, isPrimary := s.Source.Companion(); other != nil {
		role := "fallback"
		if isPrimary {
			role = "primary"
		}
		lines = append(lines, fmt.Sprintf("%s branch: %s, snapshot %s", role, other.Table().BranchName(), snapshotOf(other)))
	}
	lines = append(lines, "columns: "+list(s.Columns(), (*expr.Column).String))
	for _, filter := range s.Filters {
		lines = append(lines, "filter: "+filter.String())
	}
	for _, sieve := range s.Sieves {
		lines = append(lines, "join filter: "+sieve.Column.String())
	}
	if s.Predicate != nil {
		lines = append(lines, "pushed predicate: "+s.Predicate.String())
	}
	count := func(name string, c scan.Count) string {
		return fmt.Sprintf("%s: %d kept, %d pruned", name, c.Kept, c.Pruned)
	}
	if files != nil {
		return append(lines, count("partitions", stats.Partitions), count("files", stats.Files), count("row groups", stats.RowGroups)), nil
	}
	lines = append(lines, count("manifests", stats.Manifests), count("partitions", stats.Partitions),
		count("buckets", stats.Buckets), count("files", stats.Files), count("row groups", stats.RowGroups))
	if stats.IndexedRows != (scan.Count{}) {
		lines = append(lines, count("rows by file index", stats.IndexedRows))
	}
	return lines, nil
}

func snapshotOf(source *scan.Source) string {
	if source.SnapshotID() == 0 {
		return "none"
	}
	return fmt.Sprint(source.SnapshotID())
}

func (v *Values) String() string {
	if v.Rows.Len == 1 {
		return "Values: 1 row"
	}
	return fmt.Sprintf("Values: %d rows", v.Rows.Len)
}

func (f *Filter) String() string { return "Filter: " + list(f.Conjuncts, expr.Expr.String) }

func (p *Project) String() string { return "Project: " + list(p.Definitions, Definition.String) }

func (d Definition) String() string {
	text := d.Expr.String()
	if text != d.Column.String() {
		text += " AS " + d.Column.String()
	}
	return text
}

func (a *Aggregate) String() string {
	text := "Aggregate: " + list(a.Measures, func(m Measure) string { return m.Call.String() })
	if len(a.Keys) > 0 {
		text += " by " + list(a.Keys, Definition.String)
	}
	return text
}

func (s *Sort) String() string {
	if s.Top > 0 {
		return fmt.Sprintf("Top %d: %s", s.Top, list(s.Keys, SortKey.String))
	}
	return "Sort: " + list(s.Keys, SortKey.String)
}

func (k SortKey) String() string {
	text := k.Expr.String()
	if k.Order.Descending {
		text += " DESC"
	}
	if k.Order.NullsFirst {
		text += " NULLS FIRST"
	}
	return text
}

func (l *Limit) String() string {
	text := fmt.Sprint("Limit: ", l.Count)
	if l.Count == NoLimit {
		text = "Limit: all"
	}
	if l.Offset > 0 {
		text += fmt.Sprint(" offset ", l.Offset)
	}
	return text
}

func (o *Output) String() string { return "Output: " + list(o.Results, Result.String) }

func (r Result) String() string {
	if r.Blob == BlobDescriptor {
		return r.Name + " (descriptor)"
	}
	return r.Name
}

func list[T any](items []T, spell func(T) string) string {
	if len(items) == 0 {
		return "none"
	}
	return strings.Join(Map(items, spell), ", ")
}
