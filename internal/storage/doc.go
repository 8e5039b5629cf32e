// Package storage is the only code that touches a warehouse's files.
//
// Paths are slash-separated and relative to the warehouse, and cannot leave it:
// not by "..", and not through a symbolic link. A missing file is reported so
// that errors.Is(err, fs.ErrNotExist) holds.
//
// What Close or Publish has acknowledged survives a power cut: the file's
// bytes, its directory entry, and the entry of every directory above it. An FS
// is safe for concurrent use and keeps no buffer of its caller.
package storage
