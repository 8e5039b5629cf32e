// Package scan reads a snapshot of a table: it prunes by manifest, partition,
// bucket, file, row group and page, and streams the rest as batches.
//
// A plan is a list of splits, which hold only manifest entries. Reading turns a
// split into tasks for a pool of workers: first, if its files overlap, the merge
// of their keys; then a task per morsel, which is a row group or a part of one.
// A morsel is read a block at a time: filter columns first, the others only for
// the rows that are live and pass. Keys that the predicate lists are found by
// searching the sorted files (seek.go), and only their rows are merged and read.
//
// A source may also yield changes, each with its kind (changes.go), or the records of
// $audit_log and $binlog.
//
// Where files are remote, a scout goes before the workers and has their bytes fetched (ahead.go).
//
// Sources and plans are immutable, and can be read many times. A [Rewriter] reads
// the files that a compaction names.
package scan
