// Package parquet reads and writes Parquet files by pages, straight to and from
// vectors. The footer's structures and the rarer encodings come from parquet-go.
//
// Reading goes down three levels. A column (column.go, nested.go) turns rows
// into counts of values; a chunk (chunk.go) finds, checks and decompresses pages,
// and turns every encoding but the dictionary's into PLAIN; values.go copies only
// the wanted values out of a page. Pages that hold no wanted row are not
// decompressed. search.go reads single rows in any order, to bisect a sorted column.
//
// A file's footer is cached. Its pages are cached only once a second reader has
// opened it, so that one pass over a table reuses a few buffers.
package parquet
