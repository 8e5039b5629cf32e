// Package types holds Paimon's data types, which are also the types of SQL
// expressions, and single values of them.
//
// A *Type is immutable once shared. A Value is for metadata, literals and
// tests; rows travel in vectors.
package types
