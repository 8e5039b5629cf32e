package textfile

import (
	"context"
	"io"
	"slices"

	"github.com/flightd/flightd/internal/fault"
	"github.com/flightd/flightd/internal/types"
	"github.com/flightd/flightd/internal/vector"
)

// Format is a value of Paimon's 'file.format'.
type Format string

// The formats.
const (
	CSV  Format = "csv"
	JSON Format = "json"
)

// Schema says how files of the same columns are read. It does not change.
type Schema struct {
	Fields []types.Field

	format Format
	options
	inferred  bool
	spellings map[*types.Type]spelling // of the inferred types in Fields
	allNames  []string                 // of a table's columns, with its partition keys
}

// Declare returns the schema of a format table's files, under Paimon's options and their
// defaults. The partition keys are among the columns, but not among the schema's fields.
func Declare(format Format, columns []types.Field, partitionKeys []string, given map[string]string) (*Schema, error) {
	o, err := parseTableOptions(format, given)
	s := &Schema{format: format, options: o, allNames: types.Names(columns)}
	for _, field := range columns {
		if slices.Contains(partitionKeys, field.Name) {
			continue
		}
		if t := field.Type; !t.IsPlain() || t.HasBlob() || t.Find(types.Multiset) != nil || hasNestedKey(t) || format == CSV && t.IsNested() {
			return nil, fault.Unsupportedf("type %s (column %q) in a %s file", t.Name(), field.Name, format)
		}
		s.Fields = append(s.Fields, field)
	}
	return s, err
}

func hasNestedKey(t *types.Type) bool {
	return t.Kind == types.Map && t.Fields[0].Type.IsNested() ||
		slices.ContainsFunc(t.Fields, func(f types.Field) bool { return hasNestedKey(f.Type) })
}

// Reader reads one file.
type Reader struct {
	schema *Schema
	chunks *chunker
	layout *layout // of a CSV file
}

// Open starts to read a file, from the text that Decode gives.
func (s *Schema) Open(in io.Reader) (r *Reader, err error) {
	r = &Reader{schema: s, chunks: newChunker(in)}
	switch r.chunks.lineEnd = s.lineEnd; {
	case s.format == CSV:
		r.layout, err = s.openCSV(r.chunks)
	case s.inferred:
		r.chunks, err = openDocument(r.chunks)
	}
	return r, err
}

// Read sends rows of some of the schema's fields to a sink, until the file has no more.
// A ROW may leave fields out. Goroutines that call it at once share the file's rows.
func (r *Reader) Read(ctx context.Context, fields []types.Field, sink vector.Sink) error {
	var parse func(*chunk) error
	return r.chunks.each(func(c *chunk) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if parse == nil && r.schema.format == CSV {
			parse = newCSVParser(r.schema, r.layout, fields, sink).parse
		} else if parse == nil {
			parse = newJSONParser(r.schema, fields, sink).parse
		}
		return parse(c)
	})
}

// misfit describes a value that its column cannot hold.
func (s *Schema) misfit(column string, t *types.Type, text []byte) error {
	if s.inferred {
		return fault.Invalidf("column %q: %.100q is not like the %s values at the start; add %s to infer from every row, or %s",
			column, text, t.Name(), hint("sample", "all"), hint("text-columns", column))
	}
	if s.format == CSV && !s.hasMode {
		return fault.Invalidf("column %q: %.100q cannot be read as %s; correct it, %s to read it as NULL", column, text, t.Name(), orPermissive)
	}
	return fault.Invalidf("column %q: %.100q cannot be read as %s", column, text, t.Name())
}

func indexOf(fields []types.Field, name string) int {
	return slices.IndexFunc(fields, func(f types.Field) bool { return f.Name == name })
}
