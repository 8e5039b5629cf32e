// Package readahead stands between a file's reader and a store where every request is slow.
//
// A reader says which bytes it will want. Ranges that lie near each other are joined, long
// ones are cut, and the resulting spans are fetched in the order that they were asked for, many
// at once. A read of other bytes fetches some of what follows too. What is wanted decides only
// when bytes are fetched, never what a read returns.
//
// The files of one scan share a [Pool], whose spans are reserved in the memory budget. Half
// of it may be bytes that nobody has begun to read. When there is no room, a read goes
// straight to the store.
package readahead
