// Package textfile reads CSV and JSON Lines into vectors, and infers the columns of
// files that declare none. It also writes the files of format tables.
//
// A Reader cuts a stream into chunks of whole records, in turn, and any number of
// goroutines parse those side by side. Memory is a chunk and a batch per goroutine.
//
// Inference sees only a sample, so an inferred column takes just the spelling that
// the sample showed. A later value of another is an error with its line, never a guess.
package textfile
