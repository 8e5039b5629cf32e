// Package iceberg keeps Iceberg metadata that points at a Paimon table's own data files, in the
// layout of Java's IcebergCommitCallback, so that either can continue what the other wrote.
//
// The metadata is derived: nothing of Paimon's depends on it, and Sync can make it again from the
// table alone. It may lag, but it never lists a file that an Iceberg reader would misread.
//
// Version N describes snapshot N. It is created exclusively, which orders racing committers, and
// is overwritten only for a change that takes no snapshot: a tag, a schema, an expiry or a rollback.
// A manifest is used by an unbroken run of snapshots, so it is garbage once a snapshot that
// uses it has gone and neither of that snapshot's remaining neighbours does.
package iceberg
