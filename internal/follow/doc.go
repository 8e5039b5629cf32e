// Package follow turns a table's commits into a stream of changes.
//
// A follower is only a cursor: the last snapshot that it delivered. Nothing is queued for
// it, so one that stalls costs no more than one that keeps up. It is pushed by nobody, and
// runs on its caller's goroutine.
//
// The followers of a table share a watcher, which alone looks for new snapshots, and
// which keeps recent steps: the changes of one snapshot, read once if they are few. Larger
// ones each follower reads for itself, with its own columns and predicate.
//
// Ids are reused after a rollback, so a step is known by the manifest lists of both its
// snapshots, and is made only if the earlier one is still the table's.
package follow
