// Package write adds rows to Paimon tables.
//
// An [Insert] routes rows to a buffer per partition and bucket. Buffers become
// data files when memory runs short, and at the end. No snapshot names those
// files until all are durable, and then one atomic step publishes them: a
// statement is seen whole or not at all.
//
// In a key table the row with the highest sequence number wins, and the numbers
// lie inside the files. Each of our files holds a key once, so all its rows
// share one number. A commit holds the table's queue, and publishes on top of
// the very snapshot that it took its numbers from; files whose numbers another
// commit has overtaken are first rewritten. So the last commit wins a key.
//
// Batches are lent to Write, which copies what it keeps.
package write
