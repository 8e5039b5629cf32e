// Package expr holds typed expressions, the function table, and the kernels
// that evaluate both over batches.
//
// Expressions mean what they mean in DuckDB, except that overflow, a failed
// cast and division by zero are errors. No error comes from a NULL's slot, or
// from a row that CASE, COALESCE, AND or OR does not reach.
//
// A tree is immutable and may be shared. An Evaluator or an Accumulator belongs
// to one worker, and what an Evaluator returns is lent until its next call.
//
// # Names
//
// NewCall builds operators as well as functions. Names are in lower case.
//
//	a + b, -a            "+" "-" (one or two arguments), "*" "/" "//" "%" "^" "||"
//	a & b, ~a            "&" "|" "<<" ">>" "~"
//	a < b                "=" "<>" "<" "<=" ">" ">=" "is distinct from" "is not distinct from"
//	a AND b AND c        "and" "or" (one or more arguments), "not"
//	a IS NULL            "is null" "is true" "is false"
//	a BETWEEN b AND c    "between"(a, b, c)
//	a IN (b, c)          "in"(a, b, c)
//	a LIKE b ESCAPE c    "like" "ilike" (a, b) or (a, b, c)
//	CASE WHEN a THEN b   "case"(a, b, ..., else); the else is optional
//	[a, b], (a, b)       "array" "row"
//	a[i]                 "subscript"(a, i)
//	a.name               "field"(a, Text("name"))
//
// So an operator of package sql is its spelling in lower case. NOT IN, IS NOT
// NULL and the like are "not" of the plain form, and CASE x WHEN y is "case"
// over "="(x, y).
//
// NewCall may return another expression of the same meaning: constants are
// folded, nested ANDs are one call, and BETWEEN is an AND of two comparisons.
//
// # Types from context
//
// A Param has no type until it is given to NewCall, Cast or Assign, which put a
// typed copy in the tree that they return; Walk finds it there. One that nothing
// gives a type is text. A text constant likewise becomes the date or number that
// its context wants, and an integer literal takes the type of the other operand
// if it fits.
//
// # Adding a function
//
// A function is one entry in the table of its family (textFunctions and so on):
// a name, a line of documentation and a binder, usually signature over one of
// the map or text helpers, or over byRow. Its kernel need not know about NULLs,
// constants or dictionaries; see strictNode. The entry also says whether it can
// fail, which decides where the optimiser may move it. The table feeds SqlInfo,
// and docs/functions.md through TestDocsAreCurrent.
package expr
