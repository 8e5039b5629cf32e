// Package importer loads a user's files into a table, as one commit.
//
// It finds the files, settles their columns against the flags and the table, and reads the rows
// in the files' order, so that the last row of a key wins. Every value is converted and checked
// here, where its file and line are known. A Destination, in this process or on a server, then
// only stores it.
package importer
