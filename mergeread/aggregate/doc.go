// Package aggregate has Paimon's field aggregate functions, which the
// aggregation and partial-update merge engines apply to the versions of a key.
// A function folds one column for many keys in a call.
//
// The results are Java Paimon's, oddities included, because stored rows are
// partial results that Java may have begun or may continue. Where Java
// leaves elements in the order of a hash table (merge_map, distinct collect, the
// keyed nested functions), they are here in the order of their first appearance.
// A united bitmap holds Java's numbers, but not always in the same bytes.
//
// A function only reads the versions it is given, keeps nothing of them, and
// appends to a vector that its caller owns. After an error that vector holds
// anything.
package aggregate
