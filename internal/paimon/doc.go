// Package paimon reads and writes the metadata of a Paimon table: schemas,
// options, snapshots, manifests, statistics, and the rules that place a row in
// a partition and a bucket.
//
// A Table is a view of one branch for one statement: it pins a schema and looks
// up snapshots, tags and branches afresh.
//
// Schemas, manifests and their entries may come from the cache, so they
// are shared and read-only: copy one before changing it. Manifests are cached
// by file name, which is never reused, and schemas by their text, because ids
// are reused when a table is recreated or rolled back.
//
// Nothing read from a file is trusted. Sizes and counts are checked against
// what the referring file recorded, and names may not lead out of the table.
package paimon
