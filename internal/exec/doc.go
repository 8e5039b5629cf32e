// Package exec runs a plan as pipelines that push batches.
//
// A pipeline starts at a scan, at constant rows or at an operator that needs all
// of its input first (aggregate, sort). Each of its workers has its own chain of
// sinks, so operators keep their state per worker and take no locks.
//
// A join first holds one input, and is then a step in the pipeline of the other.
// What its keys imply flows down to that pipeline's scans as sieves.
//
// Invariants:
//   - A node that is run with one worker yields its rows in a stable order,
//     unless it spills. A sort always yields them through one sink.
//   - The function that makes a worker's sink is never called concurrently.
//   - Batches are lent and never empty; an operator copies what it keeps.
//   - What grows with the data is reserved from the budget, and released when
//     the operator returns.
//   - A BLOB is a reference until the last operator.
package exec
