// Package activity keeps track of the statements that are under way. It admits,
// lists, times out, cancels and logs them, for every front end.
//
// A statement needs a slot to run. One that mostly waits for its client gives its
// slot to others, and goes on without asking when the client does: drivers open all
// streams of a result and read them in order, so the later ones must not keep the
// first out. What waiting statements may hold instead is bounded in number and in memory.
//
// Cancelling only ends a context. Whatever a statement then returns is its outcome,
// so a commit that landed is a success.
package activity
