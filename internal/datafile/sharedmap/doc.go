// Package sharedmap reads MAP columns in Paimon's shared-shredding layout.
//
// Such a column is stored as a ROW: some columns of values, a list that says which
// key each of them stands for in that row, and a map for the entries that did not
// fit. Keys are numbers, whose dictionary is in the Arrow schema in the footer.
// A vector that Read returns belongs to its column.
package sharedmap
