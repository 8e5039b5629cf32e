// Package cast converts vectors from one type to another, and finds the type
// that two others have in common.
//
// The rules are DuckDB's: a float rounds to an integer by halves to even, and
// everything else by halves away from zero; bytes and text convert through \xHH
// escapes; the time zone is UTC. Nested values convert element by element, a ROW
// by position. A value that does not fit is an error, but whatever lies in the
// slot of a NULL never is.
//
// A Func owns its buffers and belongs to one goroutine. Its result is lent until
// the next call, and may share the buffers of its argument.
package cast
