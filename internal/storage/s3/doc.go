// Package s3 is a storage.FS on Amazon S3 and on stores that speak its protocol.
//
// A path is a key below the location's prefix, letter for letter, as in Java. An empty
// directory is an empty object whose key ends in a slash, as in Hadoop. Reads and listings
// must show every acknowledged write.
//
// New objects are written on the condition that their key is free, and nothing is written
// before the store has been seen to enforce that. Each carries a random mark, by which a write
// whose reply was lost knows its own object from a rival's with the same bytes.
//
// Retries are this package's and not the SDK's, which neither resumes a body nor tells whether
// an earlier attempt may have taken effect. Errors quote the store's error code but none of its
// text, which can echo a token.
package s3
