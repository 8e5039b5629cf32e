// Package fileindex finds the rows of a data file that may match a predicate, from
// the bloom filters and bitmaps that Paimon keeps for the file.
//
// It works on the stored bytes, which it neither changes nor keeps, and decodes
// only what the predicate needs. Indexes of other types, and tests that an index
// cannot answer, keep every row. The format has no checksum: damage is found only
// where it breaks the structure.
package fileindex
