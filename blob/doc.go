// Package blob reads and writes Paimon's .blob files, and defines what a BLOB
// value is inside the engine.
//
// A value in a vector is a tag byte and then either the payload itself or a
// reference: to a record of a .blob file, which has a checksum, or to a range of
// a file. A scan yields references, so that filters, sorts and limits never move
// payloads; a [Loader] turns them into bytes at the very end. A descriptor becomes
// a reference only through a [Resolver]: bytes from a client stay bytes even when
// they look like one, so they cannot name a file.
//
// A .blob file holds one column of consecutive rows, in little-endian order:
//
//	file   = record* index indexLength(4) version(1)
//	record = magic(4) payload recordLength(8) crc32(4)
//	index  = a record length, or a marker, per row, as varints of differences
package blob
