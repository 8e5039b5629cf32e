// Package variant handles values in Parquet's variant encoding: it spells them as
// JSON, and puts shredded ones together again.
//
// A value comes with metadata, the dictionary of its objects' keys. Both are
// checked as they are read, and nothing keeps them after a call.
package variant
