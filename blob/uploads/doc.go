// Package uploads keeps blobs between their upload and the statement that stores them.
//
// Each user has a directory in .uploads, which no engine takes for a database. All
// that servers need to agree on is in the names of its files:
//
//	ID.data                   one blob record, so that copying it checks a CRC
//	ID.SIZE.EXPIRY.staged     says that the data is whole
//	ID.RANDOM.hold            says that the data is being written or used
//
// A hold is made before its data is touched, and renewed for as long as it lasts.
// Nothing deletes an upload that another has a fresh hold on. Once holds are stale,
// as after a crash, any server deletes what is unfinished or has expired.
package uploads
