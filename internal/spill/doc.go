// Package spill keeps batches in temporary files while they do not fit in memory.
//
// A file is unlinked as soon as it is made, so nothing is left after a crash, and
// its space is free once it is closed. One file holds any number of runs, so an
// operator needs one descriptor however many partitions or sorted runs it has.
// Batches are stored as they lie in memory, without dictionaries or compression.
//
// Files and runs may be written, and then read, by several workers at once. A
// Reader or a Partitioner belongs to one worker, and what a Reader returns is lent
// until its next call.
package spill
