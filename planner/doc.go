// Package planner turns a syntax tree into an optimised plan.
//
// The binder (bind_*.go) resolves names through scopes, gives every column an id,
// pins each table to a snapshot, and builds the plain plan that the text spells.
// What it cannot run it refuses by name, with its position. The optimiser then
// applies the rules of optimise.go in order, each from its own rule_*.go.
//
// A subquery in an expression is first a deferred call, so that the clauses of its
// SELECT need not know of it, and then a join (bind_subquery.go). What it reads of
// the query around it are its parameters (bind_outer.go), which decorrelate*.go
// remove: no plan runs once per row.
//
// A statement is bound once to be described, when its parameters get the types
// their contexts want, and again for each execution, when they are constants of
// the types the client sent. So a parameter prunes as a literal does, and is
// never rounded to fit a comparison.
//
// Planning reads schemas, snapshots and manifests, and no data files.
package planner
