// Package avro reads Avro container files: as blocks of bytes, for manifests, and
// as data files.
//
// Avro stores rows, and has neither a footer nor statistics. Opening a file reads
// it through once to find its blocks, and that list is cached. A block is inflated,
// and walked to check it and to find where each field of each row starts, once for
// all columns: a column keeps the blocks of its last read, where the others find
// them. Each column then decodes only its own values of the rows that are picked.
//
// A vector that Read returns belongs to its column, and shares nothing with a block.
package avro
