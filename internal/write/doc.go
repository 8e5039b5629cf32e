// Package write adds rows to Paimon tables.
//
// An [Insert] routes rows to a buffer per partition and bucket. Buffers become
// data files when memory runs short, and at the end. No snapshot names those
// files until all are durable, and then one atomic step publishes them: a
// statement is seen whole or not at all.
//
// On the way a row is cast, checked and given its kind. A key table's buffer is
// sorted and its equal keys merged by the table's engine, while more rows arrive.
// With dynamic buckets rows wait until then for an index, or for the table's own
// keys, to place them; the commit checks those places against the newest snapshot.
//
// In a key table the row with the highest sequence number wins, and the numbers
// lie inside the files. Each of our files holds a key once, so all its rows
// share one number. A commit holds the table's queue, and publishes on top of
// the very snapshot that it took its numbers from; files whose numbers another
// commit has overtaken are first rewritten. So the last commit wins a key.
//
// Every snapshot is made by one committer (commit.go). It takes the table's turn,
// brings its view of the live files up to date (state.go), checks the change
// against it (conflict.go), and answers only when the snapshot is durable. Small
// inserts share a commit (group.go); large ones encode before they take the turn.
// Other engines can rename over a published snapshot, so recent commits are
// watched (watch.go), and a lost insert is committed again (replaced.go).
// A stream's numbered commits are checked and signed by the same committer (numbered.go).
//
// Batches are lent to Write, which copies what it keeps.
package write
