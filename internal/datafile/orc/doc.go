// Package orc reads ORC files by columns, straight into vectors.
//
// Reading goes down four levels. A column (column.go) finds the stripe and the
// row group of a row; a reader for each type in it applies the NULLs and decodes
// the values (numbers.go, decimal.go, timestamp.go, strings.go, nested.go); the
// run-length decoders (rle.go, rle_integers.go) feed those; and a stream
// (stream.go) decompresses one chunk at a time.
//
// Below the column, errors are sticky: the first one is kept in the column's
// session, and from then on decoders return any values at all. Loops whose length
// comes from the file therefore advance in steps, and test for an error between
// them, so that memory grows only with data that is really there.
//
// Dates and timestamps keep the day numbers that the file stores, whichever
// calendar its footer names. Java Paimon labels its files Julian/Gregorian, yet
// takes the numbers as they are, so rebasing by the label would move its dates
// before 1582.
//
// Footers and row indexes are cached. Chunks and dictionaries are cached only once
// a second reader has opened the file, so that one pass reuses a few buffers.
package orc
