// Package evolve gives the values of an old data file the type that their
// column has in a later schema.
//
// Fields of rows are matched by id at every depth, and one that the file lacks
// is NULL. Scalars are cast as Java Paimon casts them in a JVM whose zone is
// UTC, which is not how SQL's CAST does: integers wrap, floats saturate, a
// decimal that overflows is NULL, and text is cut or padded to its length.
// Floats are spelled with the fewest digits, as by Java 19 and later.
//
// A Func owns its buffers and belongs to one goroutine. Its result is lent until
// the next call, and may share the buffers of its argument.
package evolve
