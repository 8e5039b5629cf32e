// Package mergeread says which rows of a primary-key table's bucket are live.
//
// A bucket's files fall into sections, whose key ranges are disjoint, and a
// section's files into sorted runs. The merge reads only key columns and row
// kinds, and sequence numbers only where the manifest's ranges leave the order of
// versions open. Where one version wins, its result is a mask per file, after which each file is read on
// its own, with any predicate on values: before the merge, such a predicate would
// bring back a row that a newer version hides. For the engines that fold, the same
// merge finds the keys with several versions, and streams their rows. For a
// compaction it streams whole records in order of key, and finds the rows that a
// deletion vector must mark. Over the files of two states at once, it gives each
// changed key's row before and after.
//
// The package opens no file. Its caller supplies a Reader for each.
package mergeread
