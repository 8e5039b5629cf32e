package modeltest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// kind is a sort of table. All have the columns id, p, n, m and s to start with.
type kind struct {
	name        string
	key         string // the primary key's columns
	partitioned bool   // by p
	engine      string // the merge engine, if not deduplicate
	options     string
	blob        bool // s is a BLOB
	sequenced   bool // m is the sequence.field
}

const (
	fewPerBucket = "'dynamic-bucket.target-row-num' = '6'"
	vectors      = "'deletion-vectors.enabled' = 'true'"
	joinedBlobs  = "'blob-compaction.enabled' = 'true', 'blob.target-file-size' = '200 b'"
	aggregates   = "'fields.n.aggregate-function' = 'sum', 'fields.m.aggregate-function' = 'max'"
)

var kinds = []kind{
	{name: "append"},
	{name: "append-bucketed", options: "'bucket' = '2', 'bucket-key' = 'id'"},
	{name: "append-partitioned", partitioned: true},
	{name: "append-vectors", partitioned: true, options: vectors},
	{name: "blob", blob: true},
	{name: "blob-partitioned", blob: true, partitioned: true},
	{name: "key", key: "id", options: "'bucket' = '2'"},
	{name: "key-partitioned", key: "id, p", partitioned: true, options: "'bucket' = '1'"},
	{name: "key-sequenced", key: "id", sequenced: true, options: "'bucket' = '2', 'sequence.field' = 'm'"},
	{name: "key-vectors", key: "id", options: "'bucket' = '2', " + vectors},
	{name: "dynamic", key: "id", options: fewPerBucket},
	{name: "dynamic-vectors", key: "id, p", partitioned: true, options: fewPerBucket + ", " + vectors},
	{name: "cross-partition", key: "id", partitioned: true, options: fewPerBucket},
	{name: "partial-update", key: "id", engine: "partial-update", options: "'bucket' = '2'"},
	{name: "partial-update-vectors", key: "id", engine: "partial-update", options: fewPerBucket + ", " + vectors},
	{name: "aggregation", key: "id", engine: "aggregation", options: "'bucket' = '1', " + aggregates},
	{name: "aggregation-vectors", key: "id", engine: "aggregation", options: "'bucket' = '2', " + aggregates + ", " + vectors},
	{name: "first-row", key: "id", engine: "first-row", options: "'bucket' = '2'"},
	{name: "first-row-dynamic", key: "id, p", partitioned: true, engine: "first-row", options: fewPerBucket},
	{name: "sequenced-vectors", key: "id", sequenced: true, options: "'sequence.field' = 'm', " + vectors},
	{name: "cross-partition-vectors", key: "id", partitioned: true, options: fewPerBucket + ", " + vectors},
	{name: "append-bucketed-vectors", options: "'bucket' = '2', 'bucket-key' = 'id', " + vectors},
	{name: "append-tracked", options: "'row-tracking.enabled' = 'true'"},
	{name: "blob-joined", blob: true, options: joinedBlobs},
	{name: "blob-joined-vectors", blob: true, partitioned: true, options: joinedBlobs + ", " + vectors},
	{name: "key-blob", key: "id", blob: true, options: "'bucket' = '2', 'blob.target-file-size' = '100 b'"},
	{name: "cross-partition-blob", key: "id", blob: true, partitioned: true, options: fewPerBucket + ", " + vectors},
	{name: "partial-update-blob", key: "id, p", blob: true, partitioned: true, engine: "partial-update", options: fewPerBucket},
	{name: "first-row-blob", key: "id", blob: true, engine: "first-row", options: "'bucket' = '2'"},
}

// hidesNewFiles reports whether rows show only after a compaction.
func (k kind) hidesNewFiles() bool {
	return k.key != "" && (k.engine == "first-row" || strings.Contains(k.options, vectors))
}

// The fields that a table starts with.
const (
	fieldID = iota
	fieldP
	fieldN
	fieldM
	fieldS
)

type column struct {
	field     int
	name, typ string
}

func (c column) isNumber() bool { return strings.HasSuffix(c.typ, "INT") }

// row holds an int or a string by field, and nothing for NULL. It is never changed.
type row map[int]any

func (r row) with(field int, value any) row {
	changed := maps.Clone(r)
	if changed[field] = value; value == nil {
		delete(changed, field)
	}
	return changed
}

func (k kind) sameKey(a, b row) bool {
	return k.key != "" && a[fieldID] == b[fieldID] && (k.key == "id" || a[fieldP] == b[fieldP])
}

// insert returns the rows after more were written, one by one.
func (k kind) insert(rows, more []row) []row {
	rows = slices.Clone(rows)
	for _, next := range more {
		if i := slices.IndexFunc(rows, func(old row) bool { return k.sameKey(old, next) }); i >= 0 {
			rows[i] = k.merge(rows[i], next)
		} else {
			rows = append(rows, next)
		}
	}
	return rows
}

func (k kind) merge(old, next row) row {
	switch {
	case k.engine == "first-row", k.sequenced && next[fieldM].(int) < old[fieldM].(int):
		return old
	case k.engine == "":
		return next
	}
	merged := maps.Clone(old)
	maps.Copy(merged, next)
	if k.engine == "aggregation" {
		if a, b, ok := bothNumbers(old, next, fieldN); ok {
			merged[fieldN] = a + b
		}
		if a, b, ok := bothNumbers(old, next, fieldM); ok {
			merged[fieldM] = max(a, b)
		}
	}
	return merged
}

func bothNumbers(x, y row, field int) (a, b int, ok bool) {
	a, okA := x[field].(int)
	b, okB := y[field].(int)
	return a, b, okA && okB
}

func without(rows []row, unwanted func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), unwanted)
}

// spell returns sorted lines, in which a number and its text look alike.
func spell(columns []column, rows []row) []string {
	var lines []string
	for _, r := range rows {
		var line strings.Builder
		for _, c := range columns {
			fmt.Fprintf(&line, "%s=%v ", c.name, r[c.field])
		}
		lines = append(lines, line.String())
	}
	slices.Sort(lines)
	return lines
}

func literal(value any) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case string:
		return "'" + value + "'"
	}
	return fmt.Sprint(value)
}

func joined[T any](items []T, text func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(item)
	}
	return strings.Join(parts, ", ")
}

func names(columns []column) string { return joined(columns, func(c column) string { return c.name }) }

func values(columns []column, rows []row) string {
	return "VALUES " + joined(rows, func(r row) string {
		return "(" + joined(columns, func(c column) string { return literal(r[c.field]) }) + ")"
	})
}
